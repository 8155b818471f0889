package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"

	"github.com/stsql/stsql"
	"github.com/stsql/stsql/internal/flow"
	"github.com/stsql/stsql/internal/render"
)

var errClosedPipe = errors.New("standard output was closed")

// stdout tells a reader that has gone away, such as head, from a broken connection elsewhere.
type stdout struct{}

func (stdout) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		err = errClosedPipe
	}
	return n, err
}

// printer prints rows to stdout and summaries to stderr.
func printer(format string) func(stsql.Result) error {
	return func(result stsql.Result) error {
		if result.Load != nil {
			fmt.Fprintln(os.Stderr, result.Load)
			return nil
		}
		return printRows(format, result.Rows)
	}
}

func printRows(format string, rows *stsql.Rows) error {
	// The first batch comes first, so that a query which fails at once prints no header.
	batch, err := rows.Next()
	if err != nil && !flow.IsEnd(err) {
		return err
	}
	out, failure := render.New(format, stdout{}, rows.Schema, rows.Zone)
	for ; err == nil; batch, err = rows.Next() {
		if failure == nil {
			failure = out.Write(batch)
		}
		batch.Release()
		if failure != nil {
			return failure
		}
	}
	if failure != nil {
		return failure
	}
	if !flow.IsEnd(err) {
		return err
	}
	return out.Close()
}

// noticeHandler prints each notice as a line on stderr.
type noticeHandler struct{}

func (noticeHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (h noticeHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h noticeHandler) WithGroup(string) slog.Handler      { return h }

func (noticeHandler) Handle(_ context.Context, record slog.Record) error {
	prefix := "notice: "
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key == "at" {
			prefix += attr.Value.String() + ": "
		}
		return true
	})
	_, err := fmt.Fprintln(os.Stderr, prefix+record.Message)
	return err
}
