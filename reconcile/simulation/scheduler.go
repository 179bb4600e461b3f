package simulation

import (
	"container/heap"
	"time"

	"unstuck/reconcile"
)

// epoch is when every world begins, as a testing/synctest bubble does.
var epoch = reconcile.InstantOf(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))

// A timeline runs a world's steps one at a time, by the true clock.
type timeline interface {
	now() reconcile.Instant
	after(d time.Duration, step func())
	runUntil(end reconcile.Instant)
}

// A scheduler is a timeline whose clock jumps from one step to the next.
type scheduler struct {
	time   reconcile.Instant
	agenda agenda
	count  int
}

func (s *scheduler) now() reconcile.Instant { return s.time }

func (s *scheduler) after(d time.Duration, step func()) {
	s.count++
	s.agenda = append(s.agenda, appointment{s.time.Add(max(d, 0)), s.count, step})
	heap.Fix(&s.agenda, len(s.agenda)-1)
}

func (s *scheduler) runUntil(end reconcile.Instant) {
	for len(s.agenda) > 0 && s.agenda[0].at <= end {
		next := s.agenda[0]
		heap.Pop(&s.agenda)
		s.time = next.at
		next.step()
	}
	s.time = end
}

type appointment struct {
	at     reconcile.Instant
	number int
	step   func()
}

// An agenda is a heap. Nothing passes through Push and Pop, which would allocate.
type agenda []appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].number < a[j].number
}
func (a *agenda) Push(any) { panic("append and use heap.Fix") }
func (a *agenda) Pop() any {
	*a = (*a)[:len(*a)-1]
	return nil
}
