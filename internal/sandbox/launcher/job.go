// Package launcher is what the host program turns into when it is run again to start
// one child: it builds the confinement, starts the child, and ends its whole tree.
//
// It takes over from init, and imports nothing that imports os. Go therefore initialises
// it before os, and so before any of the host's packages that could touch the machine.
// It decides nothing: the parent sends it a Job to carry out.
package launcher

import (
	"errors"
	"strconv"
)

// Name is the launcher's name in a list of processes.
const Name = "corral-launcher"

// Started is the launcher's answer to a Job that it carried out. Any other is the reason why not.
const Started = "\x00"

// marker is the variable that turns the host program into the launcher.
const marker = "CORRAL_LAUNCHER"

// Env is the launcher's whole environment. The child's comes in the Job, so that
// variables such as LD_PRELOAD take effect only inside the confinement.
func Env() []string { return []string{marker + "=1", "GOMAXPROCS=1"} }

// Job is one program to start.
type Job struct {
	Program, Dir string
	Args, Env    []string
}

// headerSize is the number of digits that give the length of an encoded Job.
const headerSize = 10

// Encode returns the job as the launcher reads it.
func (j *Job) Encode() []byte {
	var w writer
	w.text(j.Program)
	w.text(j.Dir)
	w.list(j.Args)
	w.list(j.Env)
	size := strconv.Itoa(len(w))
	return append([]byte("0000000000"[len(size):]+size), w...)
}

func decode(body []byte) (*Job, error) {
	r := reader{rest: body}
	job := &Job{Program: r.text(), Dir: r.text(), Args: r.list(), Env: r.list()}
	if r.broken || len(r.rest) > 0 {
		return nil, errors.New("the launcher got a damaged job")
	}
	return job, nil
}

// writer and reader stand in for the encoding packages, which import os.
type writer []byte

func (w *writer) number(n int) { *w = append(strconv.AppendInt(*w, int64(n), 10), ':') }

func (w *writer) text(s string) {
	w.number(len(s))
	*w = append(*w, s...)
}

func (w *writer) list(items []string) {
	w.number(len(items))
	for _, item := range items {
		w.text(item)
	}
}

type reader struct {
	rest   []byte
	broken bool
}

// number reads a count, which can be no more than the bytes that are left.
func (r *reader) number() int {
	for i, c := range r.rest {
		if c == ':' {
			n, err := strconv.Atoi(string(r.rest[:i]))
			if r.rest = r.rest[i+1:]; err == nil && n >= 0 && n <= len(r.rest) {
				return n
			}
			break
		}
	}
	r.rest, r.broken = nil, true
	return 0
}

func (r *reader) text() string {
	n := r.number()
	s := string(r.rest[:n])
	r.rest = r.rest[n:]
	return s
}

func (r *reader) list() []string {
	items := make([]string, r.number())
	for i := range items {
		items[i] = r.text()
	}
	return items
}
