package parquet

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	maxPageBytes   = maxValueBytes + 1<<20
	maxHeaderBytes = 4 << 20
)

// The fields of PageHeader in the format's Thrift definition.
const (
	headerType = iota + 1
	headerPlainSize
	headerStoredSize
	headerChecksum
	headerDataPage
	_
	headerDictionaryPage
)

// pageChecker watches the bytes of a column chunk on their way to arrow-go, which does not
// verify checksums and trusts a dictionary's count. A bad page fails the read that completes it.
type pageChecker struct {
	source io.ReaderAt
	// next is the offset of the first byte not yet seen, and end that of the chunk's end.
	next, end int64
	// partial collects a header that is split between reads.
	partial []byte
	page    pageHeader
	// unseen counts the bytes of the page's body still to come.
	unseen int
	sum    uint32
	err    error
}

// readError marks an error that arrow-go only passes on, and that needs no more explaining.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func decodingError(err error) error {
	if passed, ok := errors.AsType[readError](err); ok {
		return passed.error
	}
	return corrupt("%w", err)
}

func (c *pageChecker) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.source.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	if end := min(offset+int64(n), c.end); c.err == nil && offset <= c.next && c.next < end {
		c.err = c.watch(p[c.next-offset : end-offset])
		c.next = end
	}
	if c.err != nil {
		return 0, readError{c.err}
	}
	return n, err
}

func (c *pageChecker) watch(data []byte) error {
	for len(data) > 0 {
		if c.unseen == 0 {
			var err error
			if data, err = c.beginPage(data); err != nil || c.unseen == 0 && len(data) == 0 {
				return err
			}
		}
		body := data[:min(c.unseen, len(data))]
		data = data[len(body):]
		c.unseen -= len(body)
		if c.page.hasChecksum {
			c.sum = crc32.Update(c.sum, crc32.IEEETable, body)
			if c.unseen == 0 && c.sum != c.page.checksum {
				return corrupt("a page does not match its checksum")
			}
		}
	}
	return nil
}

// beginPage returns what follows the header, or nothing if the header is not yet whole.
func (c *pageChecker) beginPage(data []byte) ([]byte, error) {
	if len(c.partial) > 0 {
		data = append(c.partial, data...)
	}
	rest := bytes.NewBuffer(data)
	page, whole := readPageHeader(rest)
	switch {
	case !whole && len(data) <= maxHeaderBytes:
		c.partial = bytes.Clone(data)
		return nil, nil
	case !whole || page.storedSize < 0:
		return nil, corrupt("a page's header cannot be decoded")
	case page.plainSize > maxPageBytes || page.storedSize > maxPageBytes:
		return nil, errTooLong
	case page.dictionarySize > page.plainSize:
		return nil, corrupt("a dictionary has more values than bytes")
	}
	c.page, c.partial, c.unseen, c.sum = page, nil, int(page.storedSize), 0
	return rest.Bytes(), nil
}

type pageHeader struct {
	plainSize, storedSize, dictionarySize int32
	checksum                              uint32
	hasChecksum                           bool
}

func readPageHeader(data *bytes.Buffer) (page pageHeader, whole bool) {
	err := readIntegers(thriftReader(data), 0, func(parent, id int16, value int32) {
		switch {
		case parent == headerDictionaryPage && id == 1:
			page.dictionarySize = value
		case parent != 0:
		case id == headerPlainSize:
			page.plainSize = value
		case id == headerStoredSize:
			page.storedSize = value
		case id == headerChecksum:
			page.checksum, page.hasChecksum = uint32(value), true
		}
	})
	return page, err == nil
}

// readIntegers reports the 32-bit fields of a struct, and of the structs directly in it.
func readIntegers(in thrift.TProtocol, parent int16, found func(parent, id int16, value int32)) error {
	ctx := context.Background()
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil:
		case kind == thrift.STOP:
			return in.ReadStructEnd(ctx)
		case kind == thrift.I32:
			var value int32
			value, err = in.ReadI32(ctx)
			found(parent, id, value)
		case kind == thrift.STRUCT && parent == 0 && id != 0:
			err = readIntegers(in, id, found)
		default:
			err = in.Skip(ctx, kind)
		}
		if err != nil {
			return err
		}
	}
}
