// Package totals counts orders, captures, refunds and repairs by day, in the shop's time zone.
package totals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	// ForgetCounts makes it as if the days from one on had never been counted.
	ForgetCounts(ctx context.Context, from calendar.Day) error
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
	return s.countAndStore(ctx, calendar.Period{From: today - calendar.MaxPeriod + 1, To: today}, s.isSettled)
}

// Count counts and stores the period's days that have not settled. With again it counts the
// others too. Without it, a day that was counted in another zone is left alone: the caller may
// merely lack the server's settings.
func (s *Service) Count(ctx context.Context, p calendar.Period, again bool) error {
	return s.countAndStore(ctx, s.Fill(p), func(c Count) bool { return !again && (s.isSettled(c) || c.Zone != s.zone.String()) })
}

// Reopen has the days from a time on counted again, for orders that were added to them afterwards.
func (s *Service) Reopen(ctx context.Context, since reconcile.Instant) error {
	return s.store.ForgetCounts(ctx, calendar.DayOf(since, s.zone)-1) // the server's zone may be behind this one
}

func (s *Service) countAndStore(ctx context.Context, p calendar.Period, stands func(Count) bool) error {
	return s.eachOpenDay(ctx, p, stands, func(count Count, totals []Total) error { return s.store.ReplaceDay(ctx, count, totals) })
}

func (s *Service) isSettled(c Count) bool {
	return c.Zone == s.zone.String() && c.At >= (c.Day+1).Start(s.zone).Add(SettlesAfter)
}

// Read returns a period's totals by day, provider and currency. It counts the days that have not
// settled afresh, and stores nothing.
func (s *Service) Read(ctx context.Context, p calendar.Period) ([]Total, error) {
	p = s.Fill(p)
	list, fresh := []Total{}, map[calendar.Day]bool{}
	err := s.eachOpenDay(ctx, p, s.isSettled, func(count Count, totals []Total) error {
		list, fresh[count.Day] = append(list, totals...), true
		return nil
	})
	if err != nil {
		return nil, err
	}
	stored, err := s.store.Totals(ctx, p)
	list = append(list, slices.DeleteFunc(stored, func(t Total) bool { return fresh[t.Day] })...)
	slices.SortFunc(list, func(a, b Total) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Currency, b.Currency))
	})
	return list, err
}

// eachOpenDay counts the days that have no count that stands.
func (s *Service) eachOpenDay(ctx context.Context, p calendar.Period, stands func(Count) bool, visit func(Count, []Total) error) error {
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
		settled[c.Day] = stands(c)
	}
	for day := p.From; day <= p.To; day++ {
		if settled[day] {
			continue
		}
		if err := s.countDay(ctx, day, visit); err != nil {
			return fmt.Errorf("count %s: %w", day, err)
		}
	}
	return nil
}

func (s *Service) countDay(ctx context.Context, day calendar.Day, visit func(Count, []Total) error) error {
	count := Count{Day: day, Zone: s.zone.String(), At: s.now()}
	totals, err := s.store.CountBetween(ctx, day.Start(s.zone), (day + 1).Start(s.zone))
	if err != nil {
		return err
	}
	for i := range totals {
		totals[i].Day = day
	}
	return visit(count, totals)
}

// Zone returns the shop's time zone.
func (s *Service) Zone() *time.Location { return s.zone }

// A Sheet is a period's totals, as the API and the command print them.
type Sheet struct {
	calendar.Period
	TimeZone string  `json:"time_zone"`
	Totals   []Total `json:"totals"`
}

// Sheet is [Service.Read] with what the totals are of.
func (s *Service) Sheet(ctx context.Context, p calendar.Period) (Sheet, error) {
	p = s.Fill(p)
	list, err := s.Read(ctx, p)
	return Sheet{Period: p, TimeZone: s.zone.String(), Totals: list}, err
}
