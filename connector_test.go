package stsql_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql"
	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
	"github.com/stsql/stsql/sources"
)

var (
	tokenOption   = options.String("token").Secret().Fallback("api_key")
	headersOption = options.Map("headers")
)

// The careless connector repeats its secrets in its error.
func init() {
	sources.Register(sources.Connector{
		Name: "careless",
		Rule: rules.New().Required(tokenOption).Optional(headersOption).MustBuild(),
		Open: func(_ context.Context, spec sources.Spec) (sources.Source, error) {
			return nil, errors.New("refused " + tokenOption.Get(spec.Options) + " and " + headersOption.Get(spec.Options)["Authorization"])
		},
	})
}

func TestAProgramsOwnConnectorGetsValidationNoticesAndMasking(t *testing.T) {
	var log bytes.Buffer
	s := stsql.NewSession(stsql.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	defer func() { require.NoError(t, s.Close()) }()

	err := s.Check(stsql.Script{Text: "CREATE SOURCE s WITH (connector = 'careless')"})
	invalid, ok := errors.AsType[*rules.ValidationError](err)
	require.True(t, ok, err)
	assert.Equal(t, []string{"token"}, invalid.Violations[0].Keys)

	err = s.Run(t.Context(), stsql.Script{Name: "job.sql", Text: `SET job_name = 'nightly';
		CREATE SOURCE s WITH (connector = 'careless', api_key = 'marker-one', headers = {'Authorization': 'marker-two'});
		FROM s`}, nil)
	assert.EqualError(t, err, "job.sql:3:3: source s: refused *** and ***")
	assert.Regexp(t, `level=WARN msg=".*'token'.*'api_key'.*" at=job.sql:2:3 job=nightly`, log.String())
	assert.NotContains(t, log.String(), "marker")
}
