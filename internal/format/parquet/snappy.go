package parquet

import "github.com/apache/arrow-go/v18/parquet/compress"

// A version 2 page of only NULLs may have no compressed bytes at all, which arrow-go hands to
// Snappy and so calls corrupt. Its registry is the only place to step in.
func init() {
	codec, _ := compress.GetCodec(compress.Codecs.Snappy)
	if whole, ok := codec.(wholeCodec); ok {
		compress.RegisterCodec(compress.Codecs.Snappy, emptyTolerant{whole})
	}
}

type wholeCodec interface {
	compress.ErrorCodec
	compress.StreamingCodec
}

type emptyTolerant struct{ wholeCodec }

func (c emptyTolerant) DecodeWithError(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.wholeCodec.DecodeWithError(dst, src)
}
