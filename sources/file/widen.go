package file

import "github.com/stsql/stsql/typemap"

func widen(a, b typemap.Type) (typemap.Type, bool) { return a, a.Equal(b) }
