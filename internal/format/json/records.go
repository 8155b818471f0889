package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/stsql/stsql/internal/format"
)

// Records reads the objects of a file. It is a format.Records.
type Records struct {
	parser
	in   *format.Input
	next func() error
	line int64
	// started says that a document's array has had an element, and closed that it has ended.
	started, closed bool
}

// OpenLines reads a file that has an object on each line.
func OpenLines(in *format.Input) (*Records, error) {
	r := &Records{in: in}
	r.next = r.nextLine
	return r, in.SkipMark()
}

// OpenDocument reads a file that holds objects one after another, or one array of them.
func OpenDocument(in *format.Input) (*Records, error) {
	r := &Records{in: in}
	r.next = r.nextObject
	if err := in.SkipMark(); err != nil {
		return nil, err
	}
	rest, err := r.skipSpace()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err == nil && rest[0] == '[' {
		in.Advance(1, 0)
		r.next = r.nextElement
	}
	return r, nil
}

// Next implements format.Records.
func (r *Records) Next() error { return r.next() }

// Line implements format.Records.
func (r *Records) Line() int64 { return r.line }

// Lines is the format.Framing of JSON Lines.
type Lines struct{}

// Whole implements format.Framing.
func (Lines) Whole(data []byte) (size, lines int, ok bool) {
	return bytes.LastIndexByte(data, '\n') + 1, countLines(data), true
}

func countLines(data []byte) int { return bytes.Count(data, []byte{'\n'}) }

const useDocument = "set format = 'json' unless the file has one object on each line"

func (r *Records) nextLine() error {
	for {
		line, err := r.readLine()
		if err != nil {
			return err
		}
		switch err = r.parse(line); {
		case errors.Is(err, errIncomplete) && len(bytes.TrimLeft(line, " \t\r")) == 0:
			continue
		case errors.Is(err, errIncomplete):
			err = errors.New("the line ends in the middle of a value, so the file is truncated or spreads objects over lines; " + useDocument)
		case err != nil:
		case r.tokens[0].kind != object:
			err = fmt.Errorf("the line holds %s, not an object; %s", r.tokens[0].kind, useDocument)
		case r.peek() != 0 || r.at < len(line):
			err = errors.New("text follows the object; " + useDocument)
		default:
			return nil
		}
		return r.in.Fail(r.line, err)
	}
}

func (r *Records) readLine() ([]byte, error) {
	for {
		data, ended := r.in.Peek()
		if len(data) == 0 && ended {
			return nil, io.EOF
		}
		if line, _, found := bytes.Cut(data, []byte{'\n'}); found || ended {
			r.line = r.in.Line()
			err := r.in.Check(line, countLines)
			r.in.Advance(min(len(line)+1, len(data)), 1)
			return line, err
		}
		if err := r.in.More(); err != nil {
			return nil, err
		}
	}
}

// skipSpace moves past white space. It returns at least one byte of what follows, or io.EOF.
func (r *Records) skipSpace() ([]byte, error) {
	for {
		data, ended := r.in.Peek()
		rest := bytes.TrimLeft(data, " \t\r\n")
		space := data[:len(data)-len(rest)]
		r.in.Advance(len(space), countLines(space))
		switch {
		case len(rest) > 0:
			return rest, nil
		case ended:
			return nil, io.EOF
		case len(data) == 0:
			if err := r.in.More(); err != nil {
				return nil, err
			}
		}
	}
}

func (r *Records) nextObject() error {
	rest, err := r.skipSpace()
	if err != nil {
		return err
	}
	if r.line = r.in.Line(); rest[0] != '{' {
		return r.in.Fail(r.line, fmt.Errorf("each row must be a JSON object, but this one starts with %q", rest[:1]))
	}
	for {
		data, ended := r.in.Peek()
		err := r.parse(data)
		switch read := data[:r.at]; {
		case err == nil:
			err = r.in.Check(read, countLines)
			r.in.Advance(len(read), countLines(read))
			return err
		case ended || !errors.Is(err, errIncomplete):
			return r.in.Fail(r.line+int64(countLines(read)), err)
		}
		if err := r.in.More(); err != nil {
			return err
		}
	}
}

func (r *Records) nextElement() error {
	err := r.stepInArray()
	if errors.Is(err, io.EOF) && !r.closed {
		return r.in.Fail(r.in.Line(), errors.New("the array is not closed, so the file is truncated"))
	}
	return err
}

func (r *Records) stepInArray() error {
	rest, err := r.skipSpace()
	switch {
	case err != nil:
		return err
	case r.closed:
		return r.in.Fail(r.in.Line(), errors.New("text follows the array of rows"))
	case rest[0] == ']':
		r.in.Advance(1, 0)
		r.closed = true
		return r.stepInArray()
	case r.started && rest[0] != ',':
		return r.in.Fail(r.in.Line(), fmt.Errorf("the text is not JSON: found %q where ',' or ']' is expected", rest[:1]))
	case r.started:
		r.in.Advance(1, 0)
	}
	r.started = true
	return r.nextObject()
}
