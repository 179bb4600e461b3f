package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"unstuck/adapters/store"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
	"unstuck/reconcile/engine"
	"unstuck/reconcile/readmodel"
)

var captureRoute = reconcile.Route{Destination: "pay", Op: reconcile.Confirm}

// create saves a new accepted order with its capture pending, after changing it as asked.
func create(t testing.TB, s *store.Store, id string, change func(*reconcile.Order)) *reconcile.Order {
	t.Helper()
	order := newOrder(id)
	if change != nil {
		change(order)
	}
	require.NoError(t, s.Save(t.Context(), reconcile.Save{Before: &reconcile.Order{}, After: order}))
	return order
}

func newOrder(id string) *reconcile.Order {
	return &reconcile.Order{
		Spec: reconcile.Spec{
			ID: id, UserID: "buyer", Money: reconcile.Money{Amount: 1250, Currency: "KWD"}, PaymentProvider: "pay", StockProvider: "stock",
			Items: []reconcile.Item{{ProductID: "茶 \"x\"", Count: 2, Metadata: []byte(`{"gift":true}`)}},
		},
		Progress: reconcile.Progress{Status: reconcile.Accepted, DueAt: 5000, Holds: []reconcile.Hold{{
			ID: "request-" + id, State: reconcile.HoldHeld, TransactionID: "tx-" + id, Confirm: reconcile.SendRecord{Sends: 1, Since: 1000},
		}}},
		History: []reconcile.Entry{{At: 1000, Kind: reconcile.EntryStatus, Status: reconcile.Accepted}},
		Version: 1, CreatedAt: 1000, UpdatedAt: 1000,
	}
}

func next(before *reconcile.Order, change func(*reconcile.Order)) reconcile.Save {
	after := before.Clone()
	after.Version++
	change(after)
	return reconcile.Save{Before: before, After: after}
}

func stick(o *reconcile.Order) {
	o.Troubled, o.Parked = true, []reconcile.Route{captureRoute}
	o.Stuck = reconcile.Stuck{Cause: reconcile.CauseProviderDown, Provider: "pay", Step: reconcile.StepCapture, Since: 2000, Deadline: reconcile.Never}
}

func complete(o *reconcile.Order) {
	o.Status, o.DueAt, o.Parked, o.Stuck = reconcile.Completed, reconcile.Never, nil, reconcile.Stuck{}
	o.Holds[0].State, o.Holds[0].Confirm.Since = reconcile.HoldConfirmed, 0
}

func idsOf(orders []*reconcile.Order) (ids []string) {
	for _, o := range orders {
		ids = append(ids, o.ID)
	}
	return ids
}

func TestAnOrderComesBackAsItWasSaved(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		saved := create(t, s, `o'1/?{"`, func(o *reconcile.Order) { o.Reference = "no-1"; stick(o) })
		loaded, err := s.Order(t.Context(), saved.ID)
		require.NoError(t, err)
		require.Equal(t, saved, loaded)

		for _, text := range []string{saved.ID, `"no-1"`, "buyer", saved.Holds[0].ID, saved.Holds[0].TransactionID} {
			found, err := s.Search(t.Context(), text)
			require.NoError(t, err)
			require.Equal(t, []string{saved.ID}, idsOf(found), text)
		}
		for _, text := range []string{"", "o", "\x00", "\xff", "%"} {
			found, err := s.Search(t.Context(), text)
			require.NoError(t, err)
			require.Empty(t, found)
			_, err = s.Order(t.Context(), text)
			require.Equal(t, reconcile.DeniedNotFound, reconcile.DenialOf(err))
		}
	})
}

func TestOnlyOneOfTheSavesOfOneVersionLandsWithAllItsRows(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		order := create(t, s, "a", nil)
		results := make(chan error, 8)
		for range cap(results) {
			save := next(order, stick)
			save.Audit = &reconcile.AuditEntry{Target: "a", Action: "retry"}
			go func() { results <- s.Save(t.Context(), save) }()
		}
		won := 0
		for range cap(results) {
			if err := <-results; err == nil {
				won++
			} else {
				require.ErrorIs(t, err, engine.ErrStale)
			}
		}
		require.Equal(t, 1, won)
		audit, err := s.AuditLog(t.Context(), readmodel.AuditFilter{}, "", 10)
		require.NoError(t, err)
		require.Len(t, audit.Rows, 1)
		backlog, err := s.Backlog(t.Context())
		require.NoError(t, err)
		require.Equal(t, []readmodel.StuckCount{{Bucket: next(order, stick).After.Bucket(), Orders: 1, Amount: 1250, AtStake: 1250, Oldest: 2000}}, backlog.Counts)
	})
}

func TestASaveThatFailsTakesNoNeighbourWithIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		// Taking back a reference that another order now has breaks a unique index.
		freed := create(t, s, "freed", func(o *reconcile.Order) { o.Reference, o.ReferenceFreed = "no-1", true })
		create(t, s, "holder", func(o *reconcile.Order) { o.Reference = "no-1" })
		var saves errgroup.Group
		for i := range 200 {
			saves.Go(func() error {
				if i%20 == 10 {
					if err := s.Save(t.Context(), next(freed, func(o *reconcile.Order) { o.ReferenceFreed = false })); err == nil {
						return fmt.Errorf("save %d broke the index", i)
					}
				}
				return s.Save(t.Context(), reconcile.Save{Before: &reconcile.Order{}, After: newOrder(fmt.Sprint("o", i))})
			})
		}
		require.NoError(t, saves.Wait())
		count, err := s.CountOrders(t.Context(), readmodel.Filter{}, 1000)
		require.NoError(t, err)
		require.EqualValues(t, 202, count)
	})
}

func TestOnePaymentCannotBeAdoptedTwice(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		create(t, s, "a", func(o *reconcile.Order) { o.AdoptedID = "pi_1" })
		second := newOrder("b")
		second.AdoptedID = "pi_1"
		require.ErrorIs(t, s.Save(t.Context(), reconcile.Save{Before: &reconcile.Order{}, After: second}), engine.ErrStale)
	})
}

func TestClaimsAreExclusiveUntilTheyEnd(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		for i, id := range []string{"failed-most", "failed-least", "not-due"} {
			create(t, s, id, func(o *reconcile.Order) {
				stick(o)
				o.DueAt, o.Holds[0].Confirm.Failures = reconcile.Instant(5000+i*1000), []int{9, 1, 5}[i]
			})
		}
		claimDue := func(now reconcile.Instant) []string {
			claim, err := s.ClaimDue(t.Context(), now, now+10_000, 10)
			require.NoError(t, err)
			return idsOf(claim.Orders)
		}
		require.ElementsMatch(t, []string{"failed-most", "failed-least"}, claimDue(6000))
		require.Empty(t, claimDue(6000))
		require.Len(t, claimDue(16_000), 3)

		routes, err := s.ParkedRoutes(t.Context())
		require.NoError(t, err)
		require.Equal(t, []reconcile.Route{captureRoute}, routes)
		claimParked := func(now reconcile.Instant) []string {
			claim, err := s.ClaimParked(t.Context(), captureRoute, now, now+10_000, 1)
			require.NoError(t, err)
			return idsOf(claim.Orders)
		}
		require.Equal(t, []string{"failed-least"}, claimParked(6000))
		require.Equal(t, []string{"not-due"}, claimParked(6000))
		require.Equal(t, []string{"failed-least"}, claimParked(16_000))
	})
}

func TestAnOrderThatEndsLeavesNoOpenWorkAndIsCounted(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, sql := storetest.Open(t, database), storetest.Connect(t, database)
		pending := func() (requests []string) {
			require.NoError(t, sql.Select(&requests, `SELECT order_id || ' ' || request_id || ' ' || provider || ' ' || operation FROM pending_requests`))
			return requests
		}
		order := create(t, s, "a", stick)
		require.Equal(t, []string{"a request-a pay confirm"}, pending())

		require.NoError(t, s.Save(t.Context(), next(order, complete)))
		require.Empty(t, pending())
		waiting, err := s.CountWaiting(t.Context(), reconcile.Never)
		require.NoError(t, err)
		require.Zero(t, waiting)
		backlog, err := s.Backlog(t.Context())
		require.NoError(t, err)
		require.Equal(t, readmodel.Backlog{NextDeadline: reconcile.Never}, backlog)
		activity, err := s.Activity(t.Context(), 0, 5000)
		require.NoError(t, err)
		var milestones []reconcile.Milestone
		for _, a := range activity {
			require.Equal(t, readmodel.Activity{Milestone: a.Milestone, Provider: "pay", Currency: "KWD", Orders: 1, Amount: 1250}, a)
			milestones = append(milestones, a.Milestone)
		}
		require.Equal(t, []reconcile.Milestone{"completed", "repaired", "stuck", "unstuck"}, milestones)
	})
}

func TestListsPageThroughWhatTheirFilterSelects(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		for i := range 9 {
			create(t, s, fmt.Sprint(i), func(o *reconcile.Order) {
				o.CreatedAt += reconcile.Instant(i / 2)
				switch i % 3 {
				case 0:
					stick(o)
					o.Stuck.Deadline, o.Stuck.NeedsPerson = reconcile.Instant(9000+i/6), i == 3
				case 1:
					complete(o)
					o.Troubled = i == 4
				default:
					complete(o)
					o.Status, o.Reason, o.UserID = reconcile.Canceled, reconcile.ReasonDeclined, "other"
				}
			})
		}
		for want, filter := range map[string]readmodel.Filter{
			"876543210": {Provider: "stock", OlderThan: time.Hour},
			"036":       {Attention: readmodel.AnyStuck},
			"06":        {Attention: readmodel.OnlyHealing, Step: reconcile.StepCapture, Status: reconcile.Accepted},
			"3":         {Attention: readmodel.OnlyPerson, Exposure: reconcile.ExposureHeld, UserID: "buyer"},
			"630":       {Status: reconcile.Accepted},
			"741":       {Status: reconcile.Completed, Currency: "KWD"},
			"852":       {Status: reconcile.Canceled},
			"52":        {UserID: "other", From: 1001, To: 1003},
			"4":         {Repaired: true},
			"":          {Cause: reconcile.CauseRefundFailed},
		} {
			require.Equal(t, want, strings.Join(everyPage(t, s, filter, 2), ""), "%+v", filter)
			count, err := s.CountOrders(t.Context(), filter, 100)
			require.NoError(t, err)
			require.EqualValues(t, len(want), count, "%+v", filter)
		}
		_, err := s.Orders(t.Context(), readmodel.Filter{}, "junk", 2)
		require.Equal(t, reconcile.DeniedInvalid, reconcile.DenialOf(err))
	})
}

func TestARowThatCannotBeReadSpoilsNoClaim(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := storetest.Open(t, database)
		create(t, s, "broken", nil)
		create(t, s, "whole", nil)
		storetest.Connect(t, database).MustExec(`UPDATE orders SET spec = '{' WHERE id = 'broken'`)
		claim, err := s.ClaimDue(t.Context(), 9000, 19_000, 10)
		require.NoError(t, err)
		require.Equal(t, []string{"whole"}, idsOf(claim.Orders))
		require.ErrorContains(t, claim.Unreadable[0], "order broken")
	})
}

// PostgreSQL refuses an index entry over 2,704 bytes, and would do so only once the order has been paid.
func TestTheOrderWithTheMostProvidersCanBeCompleted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) // text that does not compress
	letters := func(first, kinds rune, length int) (text string) {
		for range length {
			text += string(first + random.Int32N(kinds))
		}
		return text
	}
	defaults := reconcile.Defaults{Payment: letters('a', 26, 64), Stock: reconcile.NoProvider}
	setup := &reconcile.Setup{Profiles: map[string]reconcile.Profile{defaults.Payment: {Traits: reconcile.Traits{Kind: reconcile.KindPayment}}}}
	checkout := reconcile.Checkout{
		Spec:   reconcile.Spec{ID: letters('一', 20000, 400), UserID: "buyer", Money: reconcile.Money{Amount: 100, Currency: "USD"}},
		Source: reconcile.PaymentSource{Method: "card"},
	}
	var largest *reconcile.Order
	for len(checkout.Items) < 60 {
		warehouse := letters('a', 26, 64)
		setup.Profiles[warehouse] = reconcile.Profile{Traits: reconcile.Traits{Kind: reconcile.KindStock}}
		checkout.Items = append(checkout.Items, reconcile.Item{ProductID: "tea", Count: 1, StockProvider: warehouse})
		order, err := reconcile.NewOrder(checkout, defaults, reconcile.World{Now: 1000, Setup: setup})
		if err != nil {
			require.ErrorContains(t, err, "the names of the order's 18 providers are too long together")
			break
		}
		largest = order
	}
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		saved := create(t, s, largest.ID, func(o *reconcile.Order) { o.Spec = largest.Spec })
		require.NoError(t, s.Save(t.Context(), next(saved, complete)))
	})
}
