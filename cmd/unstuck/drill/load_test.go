package drill

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/sandbox"
	"unstuck/reconcile"
)

// checkout places an order whose buyer has the order's id, as the sandbox's books need.
func (s *server) checkout(id string) reply {
	const order = `{"id": %[1]q, "user_id": %[1]q, "currency": "JPY", "amount": 1200, "payment_method": "pm_1", "items": [{"product_id": "tea", "count": 1}]}`
	return s.send(http.MethodPost, "/v1/orders", strings.NewReader(fmt.Sprintf(order, id)))
}

// A load is buyers who keep ordering, and what each order was answered.
type load struct {
	*shop
	buyers sync.WaitGroup
	done   chan struct{}
	stop   func()

	mu sync.Mutex
	// An order is acknowledged by a 2xx, refused by a 429 or a 503, and otherwise in doubt.
	acknowledged, refused, inDoubt []string
}

func (s *shop) newLoad() *load {
	l := &load{shop: s, done: make(chan struct{})}
	l.stop = sync.OnceFunc(func() {
		close(l.done)
		l.buyers.Wait()
	})
	s.t.Cleanup(l.stop)
	return l
}

func (s *shop) startLoad(servers ...*server) *load {
	const buyers = 12
	l := s.newLoad()
	for i := range buyers {
		l.buyers.Go(func() {
			for {
				l.buy(servers[i%len(servers)])
				select {
				case <-l.done:
					return
				case <-time.After(2 * glance):
				}
			}
		})
	}
	return l
}

func (l *load) buy(at *server) {
	id := rand.Text()
	answer := at.checkout(id)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch answer.status {
	case http.StatusCreated:
		l.acknowledged = append(l.acknowledged, id)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		assert.NotEmpty(l.t, answer.header.Get("Retry-After"))
		l.refused = append(l.refused, id)
	default:
		assert.Contains(l.t, []int{0, http.StatusInternalServerError}, answer.status, answer.body)
		l.inDoubt = append(l.inDoubt, id)
	}
}

// await waits until one of the load's lists has grown by count.
func (l *load) await(list *[]string, count int) {
	l.t.Helper()
	length := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(*list)
	}
	goal := length() + count
	l.eventually(fmt.Sprint(count, " more orders have that answer"), func() bool { return length() >= goal })
}

func (l *load) awaitSales() {
	l.t.Helper()
	l.await(&l.acknowledged, 60)
}

// judge stops the load. Every acknowledged order must then end well, and every other either too
// or without a trace.
func (l *load) judge(at *server) {
	l.t.Helper()
	l.stop()
	l.t.Logf("%d orders acknowledged, %d refused, %d in doubt", len(l.acknowledged), len(l.refused), len(l.inDoubt))
	known := map[string]reconcile.Public{}
	for _, id := range slices.Concat(l.acknowledged, l.inDoubt) {
		order, found := at.awaitRest(id)
		require.True(l.t, found || slices.Contains(l.inDoubt, id), "order %s was acknowledged, and is lost", id)
		if found {
			require.True(l.t, order.Status.Final() && !order.NeedsPerson, "%+v", order)
			l.checkAccount(order)
			known[id] = order
		}
	}
	for _, id := range l.refused {
		require.Equal(l.t, http.StatusNotFound, at.get("/v1/orders/"+id).status, "order %s was refused", id)
	}
	l.eventually("no hold is left", func() bool { return len(l.sandbox.LiveHolds()) == 0 })
	for _, hold := range l.sandbox.Holds(sandbox.Filter{}) {
		_, recorded := known[hold.UserID]
		require.True(l.t, recorded, "a call went out for an order that was never recorded: %+v", hold)
	}
	require.Empty(l.t, l.sandbox.Violations())
	l.awaitEndings(known)
}

// awaitEndings waits until the shop has been told how each order ended, under one event id.
func (s *shop) awaitEndings(orders map[string]reconcile.Public) {
	s.t.Helper()
	s.eventually("the shop has heard of every ending once", func() bool {
		endings := 0
		for _, event := range s.receiver.Events("") {
			if order, wanted := orders[event.Data.ID]; wanted && event.Type == reconcile.EventType("order."+order.Status) {
				endings++
			}
		}
		return endings == len(orders)
	})
}

// awaitRest waits until an order is final or needs a person, unless there is none.
func (s *server) awaitRest(id string) (order reconcile.Public, found bool) {
	s.t.Helper()
	s.eventually("order "+id+" comes to rest", func() bool {
		answer := s.get("/v1/orders/" + id)
		if found = answer.status == http.StatusOK; !found {
			return answer.status == http.StatusNotFound
		}
		order = reconcile.Public{}
		require.NoError(s.t, json.Unmarshal([]byte(answer.body), &order))
		return order.Status.Final() || order.NeedsPerson
	})
	return order, found
}

func (s *shop) checkAccount(order reconcile.Public) {
	s.t.Helper()
	account, want := s.sandbox.Account(order.ID), sandbox.Account{Captures: 1, Shipments: 1}
	if order.Status == reconcile.Canceled {
		want = sandbox.Account{Captures: account.Refunds, Refunds: account.Refunds}
	}
	require.Equal(s.t, want, account, "%+v", order)
}
