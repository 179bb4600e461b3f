package statement

import (
	"testing"

	"github.com/stretchr/testify/require"

	"unstuck/reconcile"
)

func FuzzBlock(f *testing.F) {
	money := reconcile.Money{Amount: 1999, Currency: "USD"}
	item := Item{Ours: reconcile.Movement{At: 1, Kind: reconcile.MovedCapture, RequestID: "r", Money: money}, Theirs: Row{Kind: Capture, Key: "k", Money: money}}
	f.Add(item.appendTo(item.appendTo(nil)))
	f.Fuzz(func(t *testing.T, block []byte) {
		items, err := decodeItems(nil, block)
		if err != nil {
			require.ErrorIs(t, err, errDamaged)
		}
		for _, item := range items {
			if item.HasOurs() && item.HasTheirs() {
				again, err := decodeItems(nil, item.appendTo(nil))
				require.NoError(t, err)
				require.Equal(t, []Item{item}, again)
			}
		}
	})
}
