package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stsql/stsql"
	"github.com/stsql/stsql/internal/render"
	"github.com/stsql/stsql/sql"
)

type flags struct {
	files     []string
	commands  []string
	variables []string
	format    string
	check     bool
}

func newCommand() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "stsql [-f FILE | -c SQL]",
		Short: "Move data between files and databases with SQL",
		Example: `  stsql -f job.sql -i day=2024-05-01
  stsql -c "SELECT count(*) FROM 'orders.csv'"
  stsql -c "INSERT INTO 'orders.parquet' SELECT * FROM 'orders.csv'"
  stsql -c "DESCRIBE CONNECTOR postgres"
  stsql < job.sql`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("unexpected argument; run a file with -f FILE, or statements with -c 'SQL'")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error { return f.run() },
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; see stsql --help", err) })
	set := command.Flags()
	set.StringArrayVarP(&f.files, "file", "f", nil, "run the script in `FILE` (- for standard input)")
	set.StringArrayVarP(&f.commands, "command", "c", nil, "run the statements in `SQL`")
	set.StringArrayVarP(&f.variables, "variable", "i", nil, "set ${name} with `name=value`; may be repeated")
	set.StringVar(&f.format, "format", "", "print results as `table|csv|json|jsonl` (default table on a terminal, else csv)")
	set.BoolVar(&f.check, "check", false, "report every mistake that can be found without connecting, and run nothing")
	return command
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (f *flags) run() (err error) {
	if f.format == "" {
		if f.format = "csv"; isTerminal(os.Stdout) {
			f.format = "table"
		}
	}
	if !slices.Contains(render.Formats(), f.format) {
		return fmt.Errorf("--format must be one of %s", strings.Join(render.Formats(), ", "))
	}
	config := stsql.Config{Stdin: os.Stdin, Logger: slog.New(noticeHandler{})}
	if config.Variables, err = lookupIn(f.variables); err != nil {
		return err
	}
	script, usedStdin, err := f.script()
	if err != nil {
		return err
	}
	if usedStdin {
		config.Stdin = nil
	}
	ctx, stop := interruptible()
	defer stop()
	config.Stdout = stdout{ctx}
	session := stsql.NewSession(config)
	defer func() { err = errors.Join(err, session.Close()) }()
	if !f.check {
		return session.Run(ctx, script, printer(f.format, config.Stdout))
	}
	if err = session.Check(script); err == nil {
		fmt.Fprintln(os.Stderr, "no mistakes found")
	}
	return err
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// lookupIn looks a variable up in the -i flags, and then in the environment.
func lookupIn(assignments []string) (func(string) (string, bool), error) {
	values := map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, errors.New("-i takes name=value")
		}
		values[name] = value
	}
	return func(name string) (string, bool) {
		if value, ok := values[name]; ok {
			return value, true
		}
		return os.LookupEnv(name)
	}, nil
}

func (f *flags) script() (script stsql.Script, usedStdin bool, err error) {
	switch {
	case len(f.files)+len(f.commands) > 1:
		return script, false, errors.New("give one -f or one -c; a script can hold many statements, separated by semicolons")
	case len(f.commands) == 1:
		return stsql.Script{Name: "<command>", Text: f.commands[0]}, false, nil
	case len(f.files) == 1 && f.files[0] != "-":
		file, err := os.Open(f.files[0])
		if err != nil {
			return script, false, err
		}
		script, err = readScript(f.files[0], file)
		return script, false, errors.Join(err, file.Close())
	case len(f.files) == 0 && isTerminal(os.Stdin):
		return script, false, errors.New("nothing to run; give -f FILE or -c 'SQL', or pipe a script in (see stsql --help)")
	default:
		script, err = readScript("<stdin>", os.Stdin)
		return script, true, err
	}
}

// readScript reads one byte past the limit, so that the parser refuses a longer script.
func readScript(name string, r io.Reader) (stsql.Script, error) {
	text, err := io.ReadAll(io.LimitReader(r, sql.MaxScriptSize+1))
	return stsql.Script{Name: name, Text: string(text)}, err
}
