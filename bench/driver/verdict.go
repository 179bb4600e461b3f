package driver

import (
	"fmt"
	"slices"
	"time"

	"unstuck/bench/rig"
)

// booksShow reports whether the providers' books bear out a final status.
func (o *order) booksShow(status string) bool {
	charges := o.count("", confirmed)
	if status == "canceled" {
		return charges == 0 && o.shipped() == 0
	}
	return charges == 1 && !slices.ContainsFunc(o.Items, func(it item) bool { return o.count(it.ProductID, confirmed) != 1 })
}

// checkAuthorization looks at a new payment hold before it is placed. It needs mu held.
func (b *books) checkAuthorization(o *order) {
	reserved, earlier := map[string]bool{}, 0
	for _, h := range o.holds {
		if h.product == "" {
			earlier++
		} else {
			reserved[h.product] = true
		}
	}
	if len(reserved) < len(o.Items) {
		b.violate("authorized_before_stock", "%s", o)
	}
	if earlier >= 3 {
		b.violate("too_many_authorizations", "%s", o)
	}
}

// judge holds the server's last word on an order against the books.
func (b *books) judge(o *order, code int, status string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	promised := slices.Contains([]string{"accepted", "paid", "completed"}, o.firstAnswer)
	switch {
	case code/100 != 2:
		b.violate("order_lost", "HTTP %d for %s", code, o)
	case status != "completed" && status != "canceled":
		b.violate("never_settled", "%s: %s", status, o)
	case !o.booksShow(status):
		b.violate("status_untrue", "%s: %s", status, o)
	case o.events["order."+status] == "":
		b.violate("never_notified", "%s: %s", status, o)
	case o.events["order.completed"] != "" && o.events["order.canceled"] != "",
		o.firstAnswer == "completed" && status != "completed",
		o.firstAnswer == "canceled" && status != "canceled":
		b.violate("ending_changed", "%s: %s", status, o)
	case status == "canceled" && promised:
		b.violate("accepted_then_dropped", "%s", o)
	case status == "canceled" && !b.sc.mayCancel:
		b.violate("sale_given_up", "%s", o)
	}
	if slices.ContainsFunc(o.holds, func(h *hold) bool { return h.state == held }) {
		b.violate("hold_leaked", "%s: %s", status, o)
	}
}

// A Result is the figures of a run that broke no rule.
type Result struct {
	// OrdersPerSecond counts from the first checkout until the last order has ended, the shop has
	// been told, and no hold is left.
	OrdersPerSecond float64
	CheckoutP99Ms   float64
	// DrainSeconds counts from the last checkout until then.
	DrainSeconds float64
	OutageCalls  float64
	PeakMB       float64
}

// tally works out what the books know, or fails if they show a violation.
func (b *books) tally(started, taken time.Time) (Result, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.violations) > 0 {
		return Result{}, fmt.Errorf("%d violations, such as %s", len(b.violations), b.violations[0])
	}
	checkouts := make([]float64, len(b.orders))
	for i, o := range b.orders {
		checkouts[i] = rig.Ms(o.answered.Sub(o.sent))
	}
	return Result{
		OrdersPerSecond: float64(b.ended) / b.lastChange.Sub(started).Seconds(),
		CheckoutP99Ms:   rig.Percentile(checkouts, 99),
		DrainSeconds:    max(b.lastChange.Sub(taken).Seconds(), 0),
	}, nil
}
