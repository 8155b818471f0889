//go:build !unix

package main

import "os"

// peakMemory is unknown here, which the table shows as an empty cell.
func peakMemory(*os.ProcessState) int64 { return 0 }
