package rules

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/stsql/stsql/options"
)

const maxSecretFileMiB = 1

func findFile(d options.Declaration, cfg options.Config) (options.Entry, bool) {
	if !d.IsSecret() {
		return options.Entry{}, false
	}
	value, ok := cfg.Lookup(d.FileKey())
	return options.Entry{Key: d.FileKey(), Value: value}, ok
}

func checkFileName(name options.Value) error {
	if strings.TrimSpace(name.Text()) == "" {
		return errors.New("must be the path of a file")
	}
	return nil
}

// Resolve returns a validated config with each key such as password_file replaced by the secret in that
// file, less one trailing line end. Call it just before connecting, and take [Rule.Secrets] from its result.
// A secret that breaks its option's type or conditions gives a [*ValidationError].
func (r *Rule) Resolve(cfg options.Config) (options.Config, error) {
	resolved := cfg
	for _, d := range r.declared {
		file, ok := findFile(d, cfg)
		if !ok {
			continue
		}
		text, err := readSecret(file.Value.Text())
		if err != nil {
			return options.Config{}, fmt.Errorf("option '%s': cannot read %s: %w", file.Key, file.Value.SQL(), err)
		}
		resolved = resolved.Without(file.Key).With(options.Entry{Key: d.Key(), Value: options.StringValue(text)})
	}
	if resolved == cfg {
		return cfg, nil
	}
	// Only what the files brought in is news: the caller may have added keys of its own since validating.
	known := r.violations(cfg)
	fresh := slices.DeleteFunc(r.violations(resolved), func(v Violation) bool {
		return slices.ContainsFunc(known, func(old Violation) bool { return old.Constraint == v.Constraint })
	})
	if len(fresh) > 0 {
		return options.Config{}, &ValidationError{fresh}
	}
	return resolved, nil
}

func readSecret(path string) (string, error) {
	const limit = maxSecretFileMiB << 20
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err = errors.Join(withoutPath(err), file.Close()); err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("a secret file may hold at most %d MiB", maxSecretFileMiB)
	}
	text, hadLineEnd := strings.CutSuffix(string(data), "\n")
	if hadLineEnd {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
