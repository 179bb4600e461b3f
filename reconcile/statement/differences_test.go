package statement_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/store"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
	"unstuck/reconcile/alert"
	"unstuck/reconcile/statement"
)

type alerts []alert.Message

func (a *alerts) Send(_ context.Context, m alert.Message, _ alert.Words) error {
	*a = append(*a, m)
	return nil
}

func TestDifferencesAlertUntilTheyAreExplained(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.Store) {
		s, yen := newShop(t, db), reconcile.Money{Amount: 500, Currency: "JPY"}
		s.sale("fine", may(2, 9), usd(100))
		s.sale("short", may(2, 10), usd(1000))
		s.sale("absent", may(2, 11), usd(30))
		s.load(balance(charge("fine", may(2, 9), usd(100)), charge("short", may(2, 10), usd(900)), charge("stranger", may(2, 12), yen), fee(3), fee(4)))
		var heard alerts
		service := alert.New(alert.Config{
			Store: db, Channels: []alert.Channel{{Name: "test", Sender: &heard}}, Log: slog.New(slog.DiscardHandler),
			Word: func(alert.Message) alert.Words { return alert.Words{} },
		})
		for _, entry := range s.entries(statement.Query{Line: statement.Unexplained}) {
			require.NoError(t, service.Run(t.Context()))
			require.Len(t, heard, 1)
			require.NoError(t, s.Explain(t.Context(), s.provider, entry.Finding, "settled by hand", manager))
		}
		require.NoError(t, service.Run(t.Context()))
		require.Len(t, heard, 2)
		incident := heard[0].Incident
		assert.Equal(t, alert.Topic{Kind: alert.StatementMismatch, Subject: "stripe"}, incident.Topic)
		assert.EqualValues(t, 3, incident.Count)
		assert.Equal(t, []reconcile.Money{yen, usd(130)}, incident.Money)
		assert.Equal(t, alert.Cleared, heard[1].Type)
	})
}
