// Floor keeps orders in memory only. It shows what the HTTP calls alone cost, and loses
// everything in a crash.
package main

import (
	"context"
	"sync"
	"time"

	"unstuck/bench/peers/internal/peer"
)

type floor struct {
	mu     sync.Mutex
	orders map[string]*peer.Order
}

func main() { peer.Serve(&floor{orders: map[string]*peer.Order{}}) }

func (f *floor) Place(ctx context.Context, o *peer.Order) (*peer.Order, error) {
	if f.save(o) != nil {
		return nil, peer.ErrExists
	}
	if o.Round() && f.save(o) != nil {
		return f.Get(ctx, o.ID)
	}
	go f.finish(o.Clone())
	return o, nil
}

func (f *floor) Get(_ context.Context, id string) (*peer.Order, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if o := f.orders[id]; o != nil {
		return o.Clone(), nil
	}
	return nil, peer.ErrNotFound
}

func (f *floor) Cancel(_ context.Context, o *peer.Order) error {
	err := f.save(o)
	if err == nil {
		go f.finish(o)
	}
	return err
}

func (f *floor) finish(o *peer.Order) {
	for !o.Done() {
		if o.Failures > 0 {
			time.Sleep(peer.Backoff(o.Failures))
		}
		o.Round()
		if f.save(o) != nil {
			return // a cancel has taken over
		}
	}
}

func (f *floor) save(o *peer.Order) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.orders[o.ID]; old != nil && old.Version != o.Version {
		return peer.ErrMoved
	}
	o.Version++
	f.orders[o.ID] = o.Clone()
	return nil
}
