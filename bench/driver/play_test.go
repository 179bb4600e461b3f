package driver

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPeerThatKeepsTheRulesGetsFigures(t *testing.T) {
	dir := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "go", "build", "-C", "../peers", "-o", dir, "./floor").CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, sc := range Scenarios {
		sc.Orders = 50
		result, err := Play(t.Context(), sc, Player{Command: []string{filepath.Join(dir, "floor")}, Log: filepath.Join(dir, "log")})
		require.NoError(t, err, sc.Name)
		require.Positive(t, result.OrdersPerSecond, sc.Name)
		require.Equal(t, sc.outage != nil, result.OutageCalls > 0, sc.Name)
	}
}

func TestARunThatTheBooksDoNotBearOutGetsNone(t *testing.T) {
	type play struct{ reserve, authorize, capture, ship func(requestID string) }
	for violation, act := range map[string]func(play){
		"status_untrue":           func(p play) { p.reserve("r"); p.authorize("a"); p.capture("a") },
		"authorized_before_stock": func(p play) { p.authorize("a") },
		"shipped_unpaid":          func(p play) { p.reserve("r"); p.ship("r") },
		"never_notified":          func(p play) { p.reserve("r"); p.authorize("a"); p.capture("a"); p.ship("r") },
		"charged_twice":           func(p play) { p.reserve("r"); p.authorize("a"); p.authorize("b"); p.capture("a"); p.capture("b") },
	} {
		b := newBooks(Scenario{Orders: 1, MaxItems: 1})
		o := b.orders[0]
		payment, stock := &provider{b, false, map[string]*hold{}, map[string]*hold{}}, &provider{b, true, map[string]*hold{}, map[string]*hold{}}
		confirm := func(p *provider) func(string) {
			return func(id string) { p.confirm(holdCall{TransactionID: p.byRequest[id].transactionID}) }
		}
		act(play{
			reserve: func(id string) {
				stock.place(holdCall{RequestID: id, UserID: o.UserID, ProductID: o.Items[0].ProductID, Count: o.Items[0].Count})
			},
			authorize: func(id string) {
				payment.place(holdCall{RequestID: id, UserID: o.UserID, Amount: o.Amount, Currency: o.Currency, PaymentMethod: o.PaymentMethod})
			},
			capture: confirm(payment), ship: confirm(stock),
		})
		b.judge(o, http.StatusOK, "completed")
		_, err := b.tally(time.Now(), time.Now())
		require.ErrorContains(t, err, violation)
	}
}
