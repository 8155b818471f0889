package parquet

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"

	"github.com/stsql/stsql/internal/format"
)

// Snappy is the usual compression of pages. Those of package format serve as well.
const Snappy format.Compression = "snappy"

var codecIDs = map[format.Compression]compress.Compression{
	Snappy:      compress.Codecs.Snappy,
	format.None: compress.Codecs.Uncompressed,
	format.Gzip: compress.Codecs.Gzip,
	format.Zstd: compress.Codecs.Zstd,
}

// The format's PageType.
const (
	dataPage       = 0
	dictionaryPage = 2
)

// pager compresses pages and gives them headers.
type pager struct {
	id    compress.Compression
	codec compress.Codec
	room  *scratch
}

func newPager(compression format.Compression, room *scratch) (*pager, error) {
	id, known := codecIDs[compression]
	if !known {
		return nil, fmt.Errorf("unknown compression %q", compression)
	}
	codec, err := compress.GetCodec(id)
	return &pager{id: id, codec: codec, room: room}, err
}

func (p *pager) compress(body []byte) []byte {
	switch p.id {
	case compress.Codecs.Uncompressed:
		return body
	case compress.Codecs.Snappy:
		// arrow-go picks a slower level, which gains little on pages.
		p.room.compressed = resized(p.room.compressed, s2.MaxEncodedLen(len(body)))
		return s2.EncodeSnappy(p.room.compressed, body)
	default:
		p.room.compressed = resized(p.room.compressed, int(p.codec.CompressBound(int64(len(body)))))
		return p.codec.Encode(p.room.compressed, body)
	}
}

// page returns a whole page, and the size that it would have with no compression.
func (p *pager) page(kind int, encoding pq.Encoding, values int, body []byte) (page []byte, plainSize int) {
	const longestHeader = 48
	stored := p.compress(body)
	page = make([]byte, 0, longestHeader+len(stored))
	page = appendFields(page, int32(kind), int32(len(body)), int32(len(stored)), int32(crc32.ChecksumIEEE(stored)))
	if kind == dataPage {
		levels := int32(pq.Encodings.RLE)
		page = append(page, (headerDataPage-headerChecksum)<<4|compactStruct)
		page = appendFields(page, int32(values), int32(encoding), levels, levels)
	} else {
		page = append(page, (headerDictionaryPage-headerChecksum)<<4|compactStruct)
		page = appendFields(page, int32(values), int32(encoding))
	}
	page = append(page, compactStop, compactStop)
	return append(page, stored...), len(page) + len(body)
}

// Field types of Thrift's compact protocol, in which a field starts with its type and, in the
// high four bits, how far its number is from the last one's.
const (
	compactStop   = 0
	compactInt32  = 5
	compactStruct = 12
)

// appendFields appends the first fields of a struct, numbered from 1.
func appendFields(out []byte, values ...int32) []byte {
	for _, value := range values {
		out = binary.AppendVarint(append(out, 1<<4|compactInt32), int64(value))
	}
	return out
}
