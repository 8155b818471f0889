package testenv

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// supervisor runs a server until its standard input closes, which also happens
// when the parent is killed, and then removes the server's folder.
const supervisor = `
dir=$1; shift
exec 3<&0
"$@" 3<&- &
server=$!
{ read -r _ <&3; while kill -QUIT $server; do sleep 1; done; } >/dev/null 2>&1 &
watcher=$!
wait $server
kill $watcher
rm -rf "$dir"
`

// process is a supervised server. It needs no goroutine, so leak checks pass.
type process struct {
	dir      string
	cmd      *exec.Cmd
	lifeline io.Closer
	log      *os.File // held open, to be readable after the folder has gone
}

// startProcess runs a command line as a server that owns dir.
func startProcess(dir string, attributes *syscall.SysProcAttr, args ...string) (*process, error) {
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", supervisor, "supervisor", dir}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, cleanEnvironment(), attributes
	cmd.Stdout, cmd.Stderr = log, log
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return &process{dir: dir, cmd: cmd, lifeline: lifeline, log: log}, nil
}

func (p *process) exited() bool {
	_, err := os.Stat(p.dir)
	return err != nil
}

// explain adds the start of the server's log to err.
func (p *process) explain(err error) error {
	text, readErr := io.ReadAll(io.NewSectionReader(p.log, 0, 8<<10))
	return errors.Join(fmt.Errorf("%w\n%s", err, text), readErr)
}

func (p *process) stop() error {
	return errors.Join(p.lifeline.Close(), p.cmd.Wait(), p.log.Close())
}

// cleanEnvironment keeps the developer's PG* variables and locale away from a program.
func cleanEnvironment() []string {
	return []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC", "PGCLIENTENCODING=UTF8"}
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
