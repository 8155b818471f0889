package postgres

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	pg "github.com/stsql/stsql/internal/postgres"
)

// storage says where a relation's rows lie. It is zero for the query.
type storage struct {
	// Members are the relation and its partitions or heirs, and Pages their sizes.
	Members []uint32
	Pages   []int64
	// Heap says that all rows lie in ordinary pages of this server.
	Heap bool
	// Readable says that the user may read every column, the system's included.
	Readable    bool
	RowSecurity bool
	// Inherited says that other tables inherit from it without being partitions.
	Inherited bool
	// PageRanges says that the server can scan a range of pages without reading the rest.
	PageRanges bool
}

func readStorage(ctx context.Context, conn *pg.Conn, relation pg.Relation) (storage, error) {
	const firstWithTidRangeScan = 14
	return pg.Struct[storage](ctx, conn, `
		WITH RECURSIVE family(oid) AS (
			SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
		SELECT array_agg(c.oid), array_agg(coalesce(pg_relation_size(c.oid), 0) / current_setting('block_size')::int8),
		       bool_and(c.relkind = 'p' OR c.relkind IN ('r', 'm') AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'heap')),
		       has_table_privilege($1::oid, 'SELECT'), row_security_active($1::oid),
		       bool_or(c.oid <> $1::oid AND NOT c.relispartition), $2::bool
		FROM family JOIN pg_class c USING (oid)`, relation.OID, conn.Version >= firstWithTidRangeScan)
}

func (s storage) splitsByPage() bool { return s.Heap && s.Readable && s.PageRanges }

// pagesBelow counts the pages of all members whose number is less than limit.
func (s storage) pagesBelow(limit int64) (count int64) {
	for _, pages := range s.Pages {
		count += min(pages, limit)
	}
	return count
}

func (s storage) totalPages() int64 { return s.pagesBelow(1 << 32) }

// pageRanges returns conditions that cut the rows into count parts of about the same size.
// They apply to the parent, so each covers the same pages of every member, and the parent's
// privileges, policies and partition pruning hold.
func (s storage) pageRanges(count int) []string {
	total, longest := s.totalPages(), slices.Max(s.Pages)
	bounds := make([]string, count-1)
	for i := range bounds {
		share := total * int64(i+1) / int64(count)
		page := sort.Search(int(longest), func(page int) bool { return s.pagesBelow(int64(page)) >= share })
		bounds[i] = fmt.Sprintf("'(%d,0)'", page)
	}
	return ranges("ctid", bounds)
}

// membership keeps out a table that is attached during the read, which no reader's lock prevents.
func (s storage) membership() string {
	if len(s.Members) < 2 || !s.Readable {
		return ""
	}
	oids := make([]string, len(s.Members))
	for i, oid := range s.Members {
		oids[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return "tableoid = ANY ('{" + strings.Join(oids, ",") + "}')"
}

// ranges returns a condition for each gap between bounds. The first and the last are open-ended.
func ranges(column string, bounds []string) []string {
	conditions := make([]string, len(bounds)+1)
	for i, bound := range bounds {
		conditions[i] = allOf(conditions[i], column+" < "+bound)
		conditions[i+1] = column + " >= " + bound
	}
	return conditions
}

// allOf joins the conditions that are not empty.
func allOf(conditions ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" }), " AND ")
}
