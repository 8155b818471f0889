package planner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stsql/stsql/catalog"
	"github.com/stsql/stsql/internal/flow"
	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/sinks"
	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/sql"
	"github.com/stsql/stsql/typemap"
)

// Scope holds what one statement has open. Its sources keep their snapshots until Close,
// even if the statement is planned again.
type Scope struct {
	*Planner
	notify  func(notice string)
	sources map[string]openSource
	// tables, stages and attempt are what the latest plan uses.
	tables  []*flow.Table
	stages  []*Stage
	attempt []io.Closer
}

type openSource struct {
	sources.Source
	spec  sources.Spec
	label string
}

// Begin starts a statement, whose connectors' notices go to notify.
func (p *Planner) Begin(notify func(notice string)) *Scope {
	return &Scope{Planner: p, notify: notify, sources: map[string]openSource{}}
}

// Guessed reports whether the latest plan rests on a schema that was guessed from a sample.
func (s *Scope) Guessed() bool {
	return slices.ContainsFunc(s.tables, func(t *flow.Table) bool { return t.Found.Sampled })
}

// Settle drops the latest plan and reads its sampled tables in full, so that the next plan fits every row.
func (s *Scope) Settle(ctx context.Context) error {
	tables := s.tables
	if err := s.dropPlan(); err != nil {
		return err
	}
	for _, table := range tables {
		if err := table.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scope) dropPlan() error {
	for _, stage := range s.stages {
		stage.Stop()
	}
	var err error
	for _, open := range s.attempt {
		err = errors.Join(err, open.Close())
	}
	s.tables, s.stages, s.attempt = nil, nil, nil
	return err
}

// Close ends the statement.
func (s *Scope) Close() error {
	err := s.dropPlan()
	for _, source := range s.sources {
		err = errors.Join(err, flow.About(source.label, source.Close()))
	}
	clear(s.sources)
	return err
}

// Tables lists the tables of a source, or of a sink that can be read.
func (s *Scope) Tables(ctx context.Context, entry *catalog.Entry) ([]typemap.TableName, error) {
	source, err := s.source(ctx, entry)
	if err != nil {
		return nil, err
	}
	names, err := source.Tables(ctx)
	return names, flow.About(entry.String(), err)
}

func (s *Scope) table(ctx context.Context, entry *catalog.Entry, name typemap.TableName) (*flow.Table, error) {
	source, err := s.source(ctx, entry)
	if err != nil {
		return nil, err
	}
	table, err := flow.Describe(ctx, source.Source, source.spec, labelOf(entry, name), name)
	if err == nil {
		s.tables = append(s.tables, table)
	}
	return table, err
}

func labelOf(entry *catalog.Entry, name typemap.TableName) string {
	if len(name) == 0 {
		return entry.String()
	}
	return entry.String() + "." + name.String()
}

// resolveOptions reads the secrets that an entry keeps in files, and learns them all.
func (s *Scope) resolveOptions(entry *catalog.Entry) (options.Config, error) {
	config, err := entry.Connector.Rule.Resolve(entry.Options)
	if err == nil {
		s.Secrets.Add(entry.Connector.Rule.Secrets(config)...)
	}
	return config, flow.About(entry.String(), err)
}

func (s *Scope) source(ctx context.Context, entry *catalog.Entry) (openSource, error) {
	if source, open := s.sources[entry.Name]; open {
		return source, nil
	}
	config, err := s.resolveOptions(entry)
	if err != nil {
		return openSource{}, err
	}
	connector, readable := sources.Lookup(entry.Connector.Name)
	if entry.Role == sql.Sink {
		sink, _ := sinks.Lookup(entry.Connector.Name)
		if !readable || sink.ReadOptions == nil {
			return openSource{}, fmt.Errorf("%s cannot be read: the %s connector only writes", entry, entry.Connector.Name)
		}
		config = sink.ReadOptions(config)
	}
	source := openSource{label: entry.String(), spec: sources.Spec{
		Name: entry.Name, Options: config, Declared: entry.Declared, Parallelism: entry.Parallelism(parallelism.Get(s.Settings.config)),
		Zone: s.Settings.Zone(), Allocator: s.Allocator, Stdin: s.claimStdin(), Notify: s.notify,
	}}
	if source.Source, err = connector.Open(ctx, source.spec); err != nil {
		return openSource{}, flow.About(entry.String(), err)
	}
	s.sources[entry.Name] = source
	return source, nil
}

func (s *Scope) sink(ctx context.Context, entry *catalog.Entry) (sinks.Sink, error) {
	config, err := s.resolveOptions(entry)
	if err != nil {
		return nil, err
	}
	connector, _ := sinks.Lookup(entry.Connector.Name)
	sink, err := connector.Open(ctx, sinks.Spec{
		Name: entry.Name, Options: config, Declared: entry.Declared,
		Zone: s.Settings.Zone(), Allocator: s.Allocator, Stdout: s.Stdout, Notify: s.notify,
	})
	if err != nil {
		return nil, flow.About(entry.String(), err)
	}
	s.attempt = append(s.attempt, sink)
	return sink, nil
}
