package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// launch runs the program in a job object, which ends its members when its last handle closes.
func launch(ctx context.Context, program string, command Command) (waiter, error) {
	if command.Level != Off {
		return nil, Probe(command.Level)
	}
	job, err := newJob()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, program, command.Args[1:]...)
	child.Dir, child.Env = command.Dir, append([]string{}, command.Env...)
	// Suspended, it can start nothing before it is in the job.
	child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	command.attach(child)
	if err := child.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	process, err := enrol(job, child.Process.Pid)
	if err != nil {
		return nil, errors.Join(err, child.Process.Kill(), child.Wait(), windows.CloseHandle(job))
	}
	return func() (Report, error) {
		_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		_ = windows.CloseHandle(process)
		_ = windows.CloseHandle(job)
		return Report{}, child.Wait()
	}, nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// enrol puts a suspended process in the job and lets it run.
func enrol(job windows.Handle, pid int) (windows.Handle, error) {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME | windows.SYNCHRONIZE
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return 0, err
	}
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return 0, errors.Join(err, windows.CloseHandle(process))
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return 0, errors.Join(windows.NTStatus(status), windows.CloseHandle(process))
	}
	return process, nil
}
