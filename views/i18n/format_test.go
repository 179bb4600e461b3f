package i18n

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/reconcile"
)

func TestWritesForItsReader(t *testing.T) {
	now := time.Date(2027, 1, 2, 16, 0, 0, 0, time.UTC)
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	require.NoError(t, err)
	english, japanese := With(t.Context(), Reader{English, time.UTC, now}), With(t.Context(), Reader{Japanese, tokyo, now})
	earlier := reconcile.InstantOf(now.Add(-2 * time.Hour))

	assert.Equal(t, "¥4,980", Money(english, reconcile.Money{Amount: 4980, Currency: "JPY"}))
	assert.Equal(t, "￥4,980", Money(japanese, reconcile.Money{Amount: 4980, Currency: "JPY"}))
	assert.Equal(t, "$1,234.05", Money(english, reconcile.Money{Amount: 123405, Currency: "USD"}))
	assert.Contains(t, Money(english, reconcile.Money{Amount: 1005, Currency: "KWD"}), "1.005")

	assert.Equal(t, "2 h ago", Relative(english, earlier))
	assert.Equal(t, "2時間前", Relative(japanese, earlier))
	assert.Equal(t, "in 20 s", Relative(english, reconcile.InstantOf(now.Add(20*time.Second))))
	assert.Equal(t, "14:00", Clock(english, earlier))
	assert.Equal(t, "1月2日 23:00", Clock(japanese, earlier), "in Tokyo, that was yesterday")
	assert.Equal(t, "Jan 2, 2026 16:00", Clock(english, reconcile.InstantOf(now.AddDate(-1, 0, 0))))
	assert.Equal(t, "2027年1月2日 23:00:00 JST", Exact(japanese, earlier))

	assert.Equal(t, "1 order", T(english, "list.total", int64(1)))
	assert.Equal(t, "5,000 orders", T(english, "list.total", 5000))
	assert.Equal(t, "3点のうち1点が出荷済みです。", T(japanese, "story.partly_shipped", 1, 3))
}

func TestMatchesTheBrowsersLanguage(t *testing.T) {
	for header, want := range map[string]Language{
		"": English, "ja-JP,en;q=0.8": Japanese, "de,ja;q=0.5,en;q=0.7": English, "fr,ja;q=0.1": Japanese, ";;;": English,
	} {
		assert.Equal(t, want, Match(header), header)
	}
}
