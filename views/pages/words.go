// Package pages has the pages on which orders are watched and repaired: the overview, the lists,
// an order with its confirmations, providers, runs and notifications.
package pages

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
)

// when says when something planned will happen. It is Never while it waits for a route to open.
func when(ctx context.Context, at reconcile.Instant) string {
	switch {
	case at >= reconcile.Never:
		return i18n.T(ctx, "plan.waiting")
	case at.Time().Sub(i18n.From(ctx).Now) < time.Second:
		return i18n.T(ctx, "plan.due")
	default:
		return i18n.Relative(ctx, at)
	}
}

// An Offer is a wish as a button shows it.
type Offer struct {
	Kind   reconcile.WishKind
	Effect reconcile.Effect
	// Denial is set if the wish would be refused.
	Denial reconcile.Denial
}

// url is the address of the page that asks before the wish is made.
func (offer Offer) url(orderID string) string {
	if offer.Kind == reconcile.WishResolve {
		return views.URL("/order/resolve", url.Values{"id": {orderID}})
	}
	return views.URL("/order/confirm", url.Values{"id": {orderID}, "wish": {string(offer.Kind)}})
}

// Label names the effect, with the money that it moves.
func (offer Offer) Label(ctx context.Context, o *reconcile.Order) string {
	money := i18n.Money(ctx, o.Money)
	switch offer.Effect {
	case "":
		return offer.verb(ctx)
	case reconcile.EffectRelease:
		if o.Exposure() == reconcile.ExposureHeld {
			return i18n.T(ctx, "offer.release", money)
		}
	case reconcile.EffectRefund:
		return i18n.T(ctx, "offer.refund", money)
	case reconcile.EffectRefundUnlessShipped:
		return i18n.T(ctx, "offer.refund_unless_shipped", money)
	case reconcile.EffectApproveRefund:
		return i18n.T(ctx, "offer.approve_refund", money)
	default:
	}
	return i18n.Word(ctx, offer.Effect)
}

func (offer Offer) verb(ctx context.Context) string { return i18n.T(ctx, "verb."+string(offer.Kind)) }

// Why says why the wish would be refused.
func (offer Offer) Why(ctx context.Context) string {
	if offer.Denial == reconcile.DeniedRole && offer.Effect != "" {
		return views.NeedsRole(ctx, offer.Effect.Needs())
	}
	return i18n.Word(ctx, offer.Denial)
}

func stuckTone(needsPerson bool) views.Tone {
	if needsPerson {
		return views.Person
	}
	return views.Progress
}

// where names the call that a cause lies with.
func where(ctx context.Context, step reconcile.Step, provider string) string {
	return i18n.Join(" · ", i18n.Word(ctx, step), telling(provider))
}

// telling returns a provider's name, unless that only repeats its kind, as the default names do.
func telling(provider string) string {
	if kind := reconcile.Kind(provider); kind == reconcile.Payment || kind == reconcile.Stock {
		return ""
	}
	return provider
}

func positionTone(p reconcile.Position) views.Tone {
	switch p {
	case reconcile.PositionConfirmed:
		return views.Settled
	case reconcile.PositionHeld:
		return views.Progress
	case reconcile.PositionMaybeHeld, reconcile.PositionMaybeConfirmed:
		return views.Unknown
	case reconcile.PositionPartlyConfirmed:
		return views.Person
	default:
		return views.Neutral
	}
}

// positionWord says "charged" of money where it says "shipped" of stock.
func positionWord(ctx context.Context, p reconcile.Position, payment bool) string {
	switch {
	case p != reconcile.PositionConfirmed && p != reconcile.PositionMaybeConfirmed:
		return i18n.Word(ctx, p)
	case payment:
		return i18n.T(ctx, "money."+string(p))
	default:
		return i18n.T(ctx, "goods."+string(p))
	}
}

func holdWord(ctx context.Context, h reconcile.Hold, payment bool) string {
	if h == reconcile.HoldConfirmed {
		return positionWord(ctx, reconcile.PositionConfirmed, payment)
	}
	return i18n.Word(ctx, h)
}

// lineName names the payment, or an item with its count.
func lineName(ctx context.Context, o *reconcile.Order, line int) string {
	if line == reconcile.PaymentLine {
		return i18n.Word(ctx, reconcile.Payment)
	}
	item := o.Items[line-1]
	return item.ProductID + " × " + i18n.Number(ctx, item.Count)
}

func outcomeTone(outcome reconcile.Outcome) views.Tone {
	switch outcome {
	case reconcile.Done:
		return views.Settled
	case reconcile.InProgress:
		return views.Progress
	case reconcile.Unknown, reconcile.Blocked, "":
		return views.Unknown
	default:
		return views.Neutral
	}
}

// sums keeps amounts apart by currency.
type sums map[reconcile.Currency]int64

func (s sums) lines(ctx context.Context) (lines []string) {
	for _, currency := range slices.Sorted(maps.Keys(s)) {
		lines = append(lines, i18n.Money(ctx, reconcile.Money{Amount: s[currency], Currency: currency}))
	}
	return lines
}

// column heads a column of text, and figures one of numbers.
func column(ctx context.Context, key string) views.Column {
	return views.Column{Title: i18n.T(ctx, key)}
}

func figures(ctx context.Context, key string) views.Column {
	return views.Column{Title: i18n.T(ctx, key), Numeric: true}
}
