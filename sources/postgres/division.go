package postgres

import (
	"context"
	"fmt"
	"slices"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/typemap"
)

const (
	// Several splits a reader even out slow ones, and each should be worth its round trips.
	splitsPerReader = 4
	pagesPerSplit   = 512
	// A limit up to this is met sooner by one reader than by all of them reading that much.
	smallLimit = 1 << 16

	sampledPages = 4096
	sampledRows  = 100_000
)

// division is a way to cut a table into splits.
type division struct {
	note string
	// conditions returns one for each split. Every row meets exactly one.
	conditions func(context.Context) ([]string, error)
}

func fixed(note string, conditions ...string) division {
	return division{note, func(context.Context) ([]string, error) { return conditions, nil }}
}

func (s *source) divide(t *table, limit int64) (division, error) {
	count, forced := splitsOption.Lookup(s.spec.Options)
	if !forced {
		count = s.usualSplits(t, limit)
	}
	name, byColumn := splitColumnOption.Lookup(s.spec.Options)
	switch {
	case byColumn:
		position, err := pg.MatchColumn(name, pg.ColumnNames(t.columns))
		if err != nil {
			return division{}, fmt.Errorf("split_column of %s: %w", t.label, err)
		}
		return s.divideByColumn(t, t.columns[position], count)
	case count == 1:
		return fixed("one split", ""), nil
	case t.storage.splitsByPage():
		return fixed(fmt.Sprintf("%d splits by ranges of pages", count), t.storage.pageRanges(count)...), nil
	case len(t.key) > 0 && hasOrder(t.columns[t.key[0]]):
		return s.divideByColumn(t, t.columns[t.key[0]], count)
	default:
		return fixed("one split; set split_column to read it in parallel", ""), nil
	}
}

func (s *source) usualSplits(t *table, limit int64) int {
	if s.spec.Parallelism <= 1 || limit > 0 && limit <= smallLimit {
		return 1
	}
	_, byColumn := splitColumnOption.Lookup(s.spec.Options)
	if byColumn || !t.storage.Heap {
		// Without an index each split scans it all, so more than one a reader would only cost.
		return min(s.spec.Parallelism, maxSplits)
	}
	return int(max(1, min(int64(s.spec.Parallelism)*splitsPerReader, t.storage.totalPages()/pagesPerSplit, maxSplits)))
}

func hasOrder(column pg.Column) bool {
	switch kind := column.Wire.Logical().Kind; kind {
	case typemap.String:
		return !column.Wire.AsText()
	case typemap.Decimal, typemap.Date, typemap.Timestamp, typemap.TimestampTZ, typemap.UUID:
		return true
	default:
		return kind.IsInteger()
	}
}

func (s *source) divideByColumn(t *table, column pg.Column, count int) (division, error) {
	key := pg.Quote(column.Name)
	if !hasOrder(column) {
		return division{}, fmt.Errorf("split_column %s of %s is %s; choose an integer, decimal, date, timestamp, UUID or text column",
			key, t.label, column.SQL)
	}
	if count == 1 {
		return fixed("one split", ""), nil
	}
	note := fmt.Sprintf("up to %d splits by sampled ranges of %s", count, key)
	return division{note, func(ctx context.Context) ([]string, error) {
		bounds, err := s.quantiles(ctx, t, key, count)
		if err != nil {
			return nil, fmt.Errorf("sample %s of %s: %w", key, t.label, err)
		}
		conditions := ranges(key, bounds)
		if len(bounds) > 0 { // even if NOT NULL, which a foreign table or an heir need not honour
			conditions[0] = "(" + conditions[0] + " OR " + key + " IS NULL)"
		}
		return conditions, nil
	}}, nil
}

// quantiles returns literals in the server's own order, which only the server ever compares.
func (s *source) quantiles(ctx context.Context, t *table, key string, count int) ([]string, error) {
	from := s.from(t.relation)
	if pages := t.storage.totalPages(); t.storage.Heap && pages > sampledPages {
		from += fmt.Sprintf(" TABLESAMPLE SYSTEM (%.9f)", 100*sampledPages/float64(pages))
	}
	// A pooled session, since cancelling the snapshot's own would end every other scan.
	session, err := s.pool.take(ctx, t.snapshot)
	if err != nil {
		return nil, err
	}
	bounds, err := pg.Values[string](ctx, session.Conn, fmt.Sprintf(`
		SELECT DISTINCT ON (part) pg_catalog.concat(k) FROM (
			SELECT k, ntile(%[3]d) OVER (ORDER BY k) AS part
			FROM (SELECT %[1]s AS k FROM %[2]s WHERE %[1]s IS NOT NULL ORDER BY random() LIMIT %[4]d) AS sample) AS parts
		WHERE part > 1 ORDER BY part, k`, key, from, count, sampledRows))
	if err != nil {
		session.Close()
		return nil, err
	}
	s.pool.give(session)
	for i, bound := range bounds {
		bounds[i] = pg.Literal(bound)
	}
	return slices.Compact(bounds), nil
}
