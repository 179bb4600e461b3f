// Package totals counts orders, captures, refunds and repairs by day, in the shop's time zone.
package totals

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"unstuck/reconcile"
	"unstuck/reconcile/calendar"
)

const (
	// SettlesAfter is how long after its end a day is still counted again, for saves that were
	// slow or whose clock was behind.
	SettlesAfter = time.Hour
	// DefaultDays is the length of a period whose start is not given.
	DefaultDays = 30
)

// A Total is one day's count for one payment provider and currency. Amounts are in minor units.
type Total struct {
	Day      calendar.Day       `json:"day"`
	Provider string             `json:"provider"`
	Currency reconcile.Currency `json:"currency"`
	// Orders counts those placed on the day, whatever became of them.
	Orders  int64 `json:"orders"`
	Ordered int64 `json:"ordered"`
	// A capture or a refund that fails later is taken off on the day that it fails.
	Captures int64 `json:"captures"`
	Captured int64 `json:"captured"`
	Refunds  int64 `json:"refunds"`
	Refunded int64 `json:"refunded"`
	// Repairs counts orders that had been stuck, and ended on the day with no person acting.
	Repairs int64 `json:"repairs"`
}

// A Count says when a day was counted, and in which zone.
type Count struct {
	Day  calendar.Day
	Zone string
	At   reconcile.Instant
}

// A Store counts and keeps totals.
type Store interface {
	// FirstOrderAt returns when the oldest order was placed, or zero.
	FirstOrderAt(ctx context.Context) (reconcile.Instant, error)
	// CountBetween sums up from <= time < to. The totals have no day.
	CountBetween(ctx context.Context, from, to reconcile.Instant) ([]Total, error)
	// ReplaceDay replaces all of a day's totals in one transaction, unless it has a later count.
	ReplaceDay(ctx context.Context, count Count, totals []Total) error
	Counts(ctx context.Context, period calendar.Period) ([]Count, error)
	// Totals lists by day, provider and currency.
	Totals(ctx context.Context, period calendar.Period) ([]Total, error)
}

// A Service keeps the totals. Any number of them may work at once.
type Service struct {
	store Store
	zone  *time.Location
	now   func() reconcile.Instant
}

// New makes a service for a shop in a zone.
func New(store Store, zone *time.Location, now func() reconcile.Instant) *Service {
	return &Service{store: store, zone: zone, now: now}
}

// Today returns the shop's date.
func (s *Service) Today() calendar.Day { return calendar.DayOf(s.now(), s.zone) }

// Fill gives a period the ends that it lacks.
func (s *Service) Fill(p calendar.Period) calendar.Period {
	p.To = cmp.Or(p.To, max(s.Today(), p.From))
	p.From = cmp.Or(p.From, p.To-DefaultDays+1)
	return p
}

// CatchUp is the scheduled job. It counts every day, up to today, that has not settled.
func (s *Service) CatchUp(ctx context.Context) error {
	today := s.Today()
	return s.count(ctx, calendar.Period{From: today - calendar.MaxPeriod + 1, To: today}, false)
}

// Current returns a period's totals, having counted the days that have not settled.
func (s *Service) Current(ctx context.Context, p calendar.Period) ([]Total, error) {
	if err := s.count(ctx, s.Fill(p), false); err != nil {
		return nil, err
	}
	return s.Stored(ctx, p)
}

// Recount counts settled days again too, as is needed once old orders have been imported.
func (s *Service) Recount(ctx context.Context, p calendar.Period) error {
	return s.count(ctx, s.Fill(p), true)
}

// Stored returns a period's totals as they were last counted.
func (s *Service) Stored(ctx context.Context, p calendar.Period) ([]Total, error) {
	if p = s.Fill(p); p.Check() != nil {
		return nil, p.Check()
	}
	return s.store.Totals(ctx, p)
}

func (s *Service) count(ctx context.Context, p calendar.Period, again bool) error {
	if err := p.Check(); err != nil {
		return err
	}
	first, err := s.store.FirstOrderAt(ctx)
	if err != nil || first == 0 {
		return err
	}
	p = calendar.Period{From: max(p.From, calendar.DayOf(first, s.zone)), To: min(p.To, s.Today())}
	counts, err := s.store.Counts(ctx, p)
	if err != nil {
		return err
	}
	settled := map[calendar.Day]bool{}
	for _, c := range counts {
		settled[c.Day] = !again && c.Zone == s.zone.String() && c.At >= (c.Day+1).Start(s.zone).Add(SettlesAfter)
	}
	for day := p.From; day <= p.To; day++ {
		if settled[day] {
			continue
		}
		if err := s.countDay(ctx, day); err != nil {
			return fmt.Errorf("count %s: %w", day, err)
		}
	}
	return nil
}

func (s *Service) countDay(ctx context.Context, day calendar.Day) error {
	count := Count{Day: day, Zone: s.zone.String(), At: s.now()}
	totals, err := s.store.CountBetween(ctx, day.Start(s.zone), (day + 1).Start(s.zone))
	if err != nil {
		return err
	}
	return s.store.ReplaceDay(ctx, count, totals)
}
