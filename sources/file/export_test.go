package file

import (
	"cmp"

	"github.com/stsql/stsql/sources"
)

// Shrink lets small files exercise splitting and sampling. A size of 0 is left as it is.
func Shrink(opened sources.Source, splitBytes, sampleBytes int64) {
	s := opened.(*source)
	s.splitBytes, s.sampleBytes = cmp.Or(splitBytes, s.splitBytes), cmp.Or(sampleBytes, s.sampleBytes)
}
