package options

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

type unit struct {
	name   string
	factor int64
}

// sizeUnits run from the largest, so that a size prints in the largest unit that divides it.
var sizeUnits = []unit{
	{"PiB", 1 << 50}, {"PB", 1e15}, {"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
	{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1},
}

// ParseSize reads a number of bytes such as "4096", "64MiB" or "1.5 GB". Units may be in any case:
// KB to PB are powers of 1000, KiB to PiB of 1024. The error reads on from the name of a setting.
func ParseSize(text string) (int64, error) {
	text, factor := strings.TrimSpace(text), int64(1)
	for _, u := range sizeUnits {
		if at := len(text) - len(u.name); at >= 0 && strings.EqualFold(text[at:], u.name) {
			text, factor = text[:at], u.factor
			break
		}
	}
	size, ok := exactNumber(text)
	if !ok || size.Sign() < 0 {
		return 0, errors.New("must be a size such as '64MiB' or '1GB'")
	}
	size.Mul(size, big.NewRat(factor, 1))
	switch {
	case !size.IsInt():
		return 0, errors.New("must be a whole number of bytes; use a smaller unit")
	case !size.Num().IsInt64():
		return 0, errors.New("must be a size under 8192PiB")
	}
	return size.Num().Int64(), nil
}

func formatSize(bytes int64) string {
	for _, u := range sizeUnits {
		if bytes != 0 && bytes%u.factor == 0 {
			return strconv.FormatInt(bytes/u.factor, 10) + u.name
		}
	}
	return "0B"
}

var (
	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
	durationPart = regexp.MustCompile(`^([\d.]+) *([a-zµ]+) *`)
	errDuration  = errors.New("must be a duration with a unit (ns, us, ms, s, m, h, d), such as '30s' or '1h30m'")
)

// parseDuration differs from time.ParseDuration in knowing days, never rounding and taking no sign.
func parseDuration(text string) (time.Duration, error) {
	const longest = 100
	text = strings.TrimSpace(text)
	if text == "0" {
		return 0, nil
	}
	if text == "" || len(text) > longest {
		return 0, errDuration
	}
	total := new(big.Rat)
	for text != "" {
		part := durationPart.FindStringSubmatch(text)
		if part == nil {
			return 0, errDuration
		}
		count, ok := exactNumber(part[1])
		length, known := durationUnits[part[2]]
		if !ok || !known {
			return 0, errDuration
		}
		total.Add(total, count.Mul(count, big.NewRat(int64(length), 1)))
		text = text[len(part[0]):]
	}
	if !total.IsInt() || !total.Num().IsInt64() {
		return 0, errors.New("must be a whole number of nanoseconds, and under 292 years")
	}
	return time.Duration(total.Num().Int64()), nil
}

// formatDuration prints "1h" where time.Duration prints "1h0m0s".
func formatDuration(duration time.Duration) string {
	text := duration.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
