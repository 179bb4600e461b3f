package reconcile

// MaxCounted is where a count stops that has no counter behind it, so that its cost is bounded.
const MaxCounted = 20_000

// An Outbox sums up the notifications that have failed or are parked, and are still owed.
type Outbox struct {
	// Orders counts those that owe one, up to [MaxCounted].
	Orders int64
	// Oldest is when the earliest such event of the oldest orders happened, or zero.
	Oldest Instant
}

// OwedSince returns when the order's earliest event that is still owed happened, or Never.
func (o *Order) OwedSince() Instant {
	for _, event := range o.Events {
		for _, delivery := range event.Deliveries {
			if delivery.Outcome != Done {
				return event.At
			}
		}
	}
	return Never
}
