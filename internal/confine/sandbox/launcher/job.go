// Package launcher runs when Corral re-executes the host program to start one sandboxed child. The launcher builds
// the sandbox, starts the child, and later ends the child's whole process tree.
//
// The launcher takes over the process from an init function, and imports nothing that imports os. Go therefore
// initialises this package before os, and so before any of the host's packages that could have side effects. The
// launcher makes no decisions: it performs the Job that the parent sends.
package launcher

import (
	"errors"
	"slices"
	"strconv"
)

// Name is the launcher's name in a list of processes.
const Name = "corral-launcher"

// Started is the launcher's answer to a Job that it carried out. Any other is the reason why not.
const Started = "\x00"

// MountingOverlay begins the answer if an overlay could not be mounted.
const MountingOverlay = "mounting an overlay on "

// marker is the environment variable that turns the host program into the launcher.
const marker = "CORRAL_LAUNCHER"

// first is the marker's value in the launcher that the parent starts, which outlives the program.
const first = "first"

// Env is the launcher's whole environment. The child's comes in the Job, so that
// environment variables such as LD_PRELOAD take effect only inside the confinement.
func Env() []string { return []string{marker + "=" + first, "GOMAXPROCS=1"} }

// Job is one program to start. With no Program, the launcher only tries the steps.
type Job struct {
	Program, Dir string
	Args, Env    []string
	Steps        []Step
}

// Step is one act of building the confinement.
type Step struct {
	Op           Op
	Path, Text   string
	Flags, Count uint64
}

// Op says what a Step does. From NewRoot until Pivot, Path is in the new root, and no symlink in it is followed.
type Op uint64

// The operations.
const (
	Fork           Op = iota // take the other steps in a second launcher, which becomes the program
	Hold                     // take the other steps, and then hold the namespaces and answer requests; see Launch
	Identity                 // map the user Flags and the group Count to themselves, unless the parent has
	Loopback                 // bring the loopback interface up
	MaxTasks                 // let there be no more than Count processes and threads; if Flags is set, the pid namespace may be told
	NewRoot                  // begin an empty root
	Folder                   // make a folder
	File                     // make a file that holds Text
	Link                     // make a symlink to Text
	Mount                    // mount a new file system, Text being "type,key=value,...", with the attributes Flags
	Bind                     // mount the host's Text, with the attributes Flags
	Overlay                  // mount an overlay of the host's folders in Text, from OverlayOf, with the attributes Flags
	TryOverlay               // likewise, but mount the upper folder alone if the kernel refuses
	Cover                    // cover with an empty file of the mode Flags
	Pin                      // keep the host's folder at Path from being renamed, once another Pin follows
	Mirror                   // pass the parent a copy of the mount at Path, which stays writable after a Seal, and a handle to reconfigure it
	Seal                     // make a mount read-only
	Pivot                    // enter the new root and let go of the old
	Share                    // pass a handle on the folder at Path to the parent
	DropPrivileges           // give up for good every capability but those in Flags
	Ruleset                  // begin Landlock rules that handle the accesses Flags and the scopes Count
	Allow                    // allow the accesses Flags beneath Path
	Restrict                 // enforce the rules
	Filter                   // install the seccomp program Text
	HelpRenames              // install the seccomp program Text, and carry out the renames of folders that it reports
)

// OverlayOf lists the folders of an overlay. With no upper and work folder, it is read-only. The mask, which lies
// over the lower folder, may be "" too.
func OverlayOf(upper, work, mask, lower string) string {
	return upper + "\x00" + work + "\x00" + mask + "\x00" + lower
}

// PlaceholderTime is the time, in seconds, of an unreadable file that stands for a denied one.
const PlaceholderTime = 1

// headerSize is the number of digits that give the length of an encoded Job.
const headerSize = 10

// Encode returns the job as the launcher reads it.
func (j *Job) Encode() []byte {
	var w writer
	w.text(j.Program)
	w.text(j.Dir)
	w.list(j.Args)
	w.list(j.Env)
	for _, step := range j.Steps {
		w.number(uint64(step.Op))
		w.text(step.Path)
		w.text(step.Text)
		w.number(step.Flags)
		w.number(step.Count)
	}
	size := strconv.Itoa(len(w))
	return append([]byte("0000000000"[len(size):]+size), w...)
}

func decode(body []byte) (*Job, error) {
	r := reader{rest: body}
	job := &Job{Program: r.text(), Dir: r.text(), Args: r.list(), Env: r.list()}
	for len(r.rest) > 0 {
		job.Steps = append(job.Steps, Step{Op(r.number()), r.text(), r.text(), r.number(), r.number()})
	}
	if r.broken {
		return nil, errors.New("the launcher got a damaged job")
	}
	return job, nil
}

// writer and reader stand in for the encoding packages, which import os.
type writer []byte

func (w *writer) number(n uint64) { *w = append(strconv.AppendUint(*w, n, 10), ':') }

func (w *writer) text(s string) {
	w.number(uint64(len(s)))
	*w = append(*w, s...)
}

func (w *writer) list(items []string) {
	w.number(uint64(len(items)))
	for _, item := range items {
		w.text(item)
	}
}

type reader struct {
	rest   []byte
	broken bool
}

func (r *reader) number() uint64 {
	end := slices.Index(r.rest, ':')
	n, err := strconv.ParseUint(string(r.rest[:max(end, 0)]), 10, 64)
	if r.rest = r.rest[end+1:]; err != nil {
		r.rest, r.broken = nil, true
	}
	return n
}

// count reads a number that can be no more than the bytes that are left.
func (r *reader) count() int {
	if n := r.number(); n <= uint64(len(r.rest)) {
		return int(n)
	}
	r.rest, r.broken = nil, true
	return 0
}

func (r *reader) text() string {
	n := r.count()
	s := string(r.rest[:n])
	r.rest = r.rest[n:]
	return s
}

func (r *reader) list() []string {
	items := make([]string, r.count())
	for i := range items {
		items[i] = r.text()
	}
	return items
}
