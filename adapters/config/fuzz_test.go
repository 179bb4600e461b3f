package config_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"unstuck/adapters/config"
)

func FuzzPeriod(f *testing.F) {
	for _, seed := range []string{"1h30m", "400d", "65535d", "-1s", "1.5d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var period, again config.Period
		if period.UnmarshalText([]byte(text)) == nil {
			require.True(t, config.MinPeriod <= period.Length() && period.Length() <= config.MaxPeriod)
			require.NoError(t, again.UnmarshalText(fmt.Append(nil, period)))
			require.Equal(t, period, again)
		}
	})
}
