// Package rig starts and watches what is measured: servers, commands and scratch databases.
// It reads /proc, and so needs Linux.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Command prepares a program that dies with this one, and has no UNSTUCK_ variable but those given.
func Command(ctx context.Context, env []string, line ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "UNSTUCK_") })
	cmd.Env = slices.Concat(inherited, env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Run waits for a command, and puts what it printed into any error.
func Run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, output)
	}
	return string(output), err
}

// A Process is a running program.
type Process struct {
	*os.Process
	exited chan struct{}
}

// Start starts a command, and does not wait for it.
func Start(cmd *exec.Cmd) (*Process, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd.Process, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the status stays in cmd
		close(p.exited)
	}()
	return p, nil
}

// Alive reports whether the process has yet to exit.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Stop sends a signal, and waits for the process to exit.
func (p *Process) Stop(signal syscall.Signal) {
	_ = p.Signal(signal) // it may have exited already
	<-p.exited
}

// await polls a condition while the process lives, for up to a minute.
func (p *Process) await(ready func() bool) error {
	for giveUp := time.Now().Add(time.Minute); !ready(); time.Sleep(20 * time.Millisecond) {
		if !p.Alive() || time.Now().After(giveUp) {
			p.Stop(syscall.SIGKILL)
			return errors.New("it did not become ready")
		}
	}
	return nil
}

// PeakMB is the most memory that the process has had resident, or 0 once it has exited. The
// figure in rusage would include this program's memory, which a child has until it execs.
func (p *Process) PeakMB() float64 {
	_, rest, _ := strings.Cut(proc("%d/status", p.Pid), "VmHWM:")
	kB, _, _ := strings.Cut(rest, "kB")
	return number(kB) / 1024
}

// CPU is the processor time of the process and its children, living or not.
func (p *Process) CPU() (used time.Duration) {
	const tick = 10 * time.Millisecond
	for _, pid := range append(strings.Fields(proc("%d/task/%d/children", p.Pid, p.Pid)), strconv.Itoa(p.Pid)) {
		if _, stat, found := strings.Cut(proc("%s/stat", pid), ") "); found {
			for _, ticks := range strings.Fields(stat)[11:15] { // utime, stime, cutime, cstime
				used += time.Duration(number(ticks)) * tick
			}
		}
	}
	return used
}

// A Server is a process that answers HTTP.
type Server struct {
	*Process
	URL string
}

// Serve starts unstuck or a peer on a free port, and waits until it is ready.
func Serve(cmd *exec.Cmd, logPath string) (*Server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + port
	cmd.Env = append(cmd.Env, "UNSTUCK_LISTEN="+address)
	process, err := startLogged(cmd, logPath, func() bool {
		reply, err := (&http.Client{Timeout: time.Second}).Get("http://" + address + "/readyz")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
	return &Server{process, "http://" + address}, err
}

func startLogged(cmd *exec.Cmd, logPath string, ready func() bool) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	process, err := Start(cmd)
	if err != nil {
		return nil, err
	}
	if err := process.await(ready); err != nil {
		said, _ := os.ReadFile(logPath) // only to explain the error
		return nil, fmt.Errorf("start %s: %w: %s", cmd.Path, err, said)
	}
	return process, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}
