package storetest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// PostgresPrograms returns the folder that has initdb and pg_ctl, or "".
func PostgresPrograms() string {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if initdb, err = filepath.EvalSymlinks(initdb); err == nil { // not every program may be linked
			return filepath.Dir(initdb)
		}
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 { // Debian keeps them off PATH
		return filepath.Dir(found[len(found)-1])
	}
	return ""
}

// serverScript serves until its input closes, which happens however the test process ends.
const serverScript = `
dir=$(mktemp -d) && cd "$dir" || exit
trap '"$0/pg_ctl" -D data -m immediate stop >/dev/null; cd /; rm -rf "$dir"' EXIT
"$0/initdb" -D data -U postgres -A trust -E UTF8 --no-sync >log 2>&1 &&
"$0/pg_ctl" -D data -w -l log -o "-p $1 -k $dir -c listen_addresses=127.0.0.1 -c fsync=off -c max_connections=300" start >/dev/null ||
{ tr '\n' ' ' <log; exit; }
echo ready
read -r _`

// serverInput keeps the script's input open, and so its server running.
var serverInput io.Closer

func startScratchServer() (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	if err := listener.Close(); err != nil {
		return "", err
	}
	line := []string{"sh", "-c", serverScript, PostgresPrograms(), strconv.Itoa(port)}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		line = append([]string{"runuser", "-u", "postgres", "--"}, line...)
	}
	script := exec.Command(line[0], line[1:]...)
	if serverInput, err = script.StdinPipe(); err != nil {
		return "", err
	}
	output, err := script.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := script.Start(); err != nil {
		return "", err
	}
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "ready\n" {
		_ = serverInput.Close() // the script has ended already
		return "", fmt.Errorf("start a scratch PostgreSQL server: %s", said)
	}
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port), nil
}
