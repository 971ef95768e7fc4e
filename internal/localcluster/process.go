package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// Process is a program that we started.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// Run starts a program with its output in a file.
func Run(logPath string, env []string, path string, args ...string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{cmd: exec.CommandContext(context.Background(), path, args...), logPath: logPath, done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = log, log, append(os.Environ(), env...)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Kill ends the process at once.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Stop asks the process to end, and waits for it.
func (p *Process) Stop() { p.end(syscall.SIGTERM) }

func (p *Process) end(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal)
	<-p.done
}

// Exited returns the exit code, if the process has ended.
func (p *Process) Exited() (code int, exited bool) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// Log is the output so far.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

func (c *Cluster) run(tool string, env []string, args ...string) error {
	path, err := findTool(tool)
	if err != nil {
		return err
	}
	process, err := Run(filepath.Join(c.Dir, tool+".log"), env, path, args...)
	if err == nil {
		c.processes = append(c.processes, process)
	}
	return err
}

// findTool looks in KUBEBUILDER_ASSETS first.
func findTool(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not in KUBEBUILDER_ASSETS or PATH; the make targets install it", name)
	}
	return path, nil
}

var portsTried atomic.Int32

// FreeAddress returns an unused loopback address. Its port is below the range from which the kernel picks,
// so no outgoing connection takes the port before its server starts. Other callers, in any process, skip it for five minutes.
func FreeAddress(ctx context.Context) (address string, port int, err error) {
	const first, count = 20000, 12000
	for range count {
		port = first + (os.Getpid()*211+int(portsTried.Add(1)))%count
		address = "127.0.0.1:" + strconv.Itoa(port)
		// The UDP port of the same number serves as a lock between processes, such as two packages' tests.
		lock, err := new(net.ListenConfig).ListenPacket(ctx, "udp", address)
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		} else if err != nil {
			return "", 0, err
		}
		time.AfterFunc(5*time.Minute, func() { lock.Close() })
		// A trial listener could keep the port busy, since a program that is being started holds a copy of each socket for a moment.
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if errors.Is(err, syscall.ECONNREFUSED) {
			return address, port, nil
		} else if err != nil {
			return "", 0, err
		}
		connection.Close()
	}
	return "", 0, errors.New("no port is free")
}

// StartController runs the program with the rights that we ship.
func (c *Cluster) StartController(ctx context.Context, program string, args ...string) (*Process, error) {
	config, err := c.As(ctx, Name, Name)
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(c.Dir, "controller.kubeconfig")
	if err := WriteKubeconfig(kubeconfig, config); err != nil {
		return nil, err
	}
	return Run(filepath.Join(c.Dir, "controller.log"), nil, program, append(args, "--kubeconfig="+kubeconfig)...)
}
