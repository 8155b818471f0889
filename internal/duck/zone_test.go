package duck

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/sql"
)

func TestAZoneHasDuckDBsOffsets(t *testing.T) {
	h := start(t, Settings{})
	for _, name := range []string{"America/Vancouver", "Europe/Amsterdam", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kathmandu", "Etc/GMT+5"} {
		zone, err := LoadZone(name)
		require.NoError(t, err)
		require.NoError(t, h.Exec("SET TimeZone = "+sql.QuoteString(name)))
		// From before the year 1 to 9999 in long steps, and around the present in short ones.
		for _, row := range h.rows(`SELECT s, date_part('timezone', to_timestamp(s)) FROM (
			FROM range(-70000000000, 253402300800, 98765431) UNION ALL FROM range(-2500000000, 2500000000, 400003)) r(s)`) {
			second, err := strconv.ParseInt(row[0], 10, 64)
			require.NoError(t, err)
			_, offset := time.Unix(second, 0).In(zone).Zone()
			require.Equal(t, row[1], fmt.Sprint(offset), "%s at %d", name, second)
		}
	}
}

func TestAZoneChangesOnTheSecond(t *testing.T) {
	zone, err := LoadZone("Europe/Paris")
	require.NoError(t, err)
	change := time.Date(2024, 3, 31, 1, 0, 0, 0, time.UTC)
	assert.Equal(t, "01:59:59", change.Add(-time.Second).In(zone).Format(time.TimeOnly))
	assert.Equal(t, "03:00:00", change.In(zone).Format(time.TimeOnly))

	_, err = LoadZone("Mars/Olympus")
	assert.Error(t, err)
}
