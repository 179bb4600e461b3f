package statement

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"

	"unstuck/reconcile"
)

// matchTries is how often a match starts over because something came between.
const matchTries = 5

// Match brings a provider's findings up to date, raises the orders that have one, and clears
// those that no longer do. It is safe to run any number of times, anywhere.
func (s *Service) Match(ctx context.Context, provider string, progress Progress) error {
	if err := s.CheckProvider(provider); err != nil {
		return err
	}
	return s.match(ctx, provider, progress)
}

// match also serves a provider that has left the settings, whose imports are being removed.
func (s *Service) match(ctx context.Context, provider string, progress Progress) error {
	if err := s.matchInTurn(ctx, provider, progress); err != nil {
		return err
	}
	if err := s.syncFlags(ctx, provider, progress); err != nil {
		return err
	}
	return s.sweep(ctx)
}

func (s *Service) matchInTurn(ctx context.Context, provider string, progress Progress) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := ErrOvertaken
	for try := 0; try < matchTries && errors.Is(err, ErrOvertaken); try++ {
		err = s.matchOnce(ctx, provider, progress)
	}
	return err
}

func (s *Service) matchOnce(ctx context.Context, provider string, progress Progress) error {
	before, err := s.store.Standing(ctx, provider)
	if err != nil {
		return err
	}
	imports, err := s.AllImports(ctx, provider)
	if err != nil {
		return err
	}
	run := Run{ID: newID(), Provider: provider, At: s.now()}
	basis := s.basis(provider, before)
	terms, shopZone, err := basis.load()
	if err != nil {
		return err
	}
	m := matcher{
		linker:   linker{store: s.store, provider: provider},
		coverage: newCoverage(terms, shopZone, run.At, imports),
		results:  results{zone: shopZone, numbers: map[GroupKey]int{}},
	}
	defer m.close()
	if err := m.run(ctx, imports, progress); err != nil {
		return err
	}
	staged, retired, err := m.results.stage(ctx, s.store, run, progress.counter(Writing))
	if err != nil {
		return err
	}
	after := Standing{Version: before.Version, MatchedAt: run.At, Basis: basis, First: m.coverage.firstShopDay(), Missing: m.coverage.gaps()}
	for _, g := range m.results.groups {
		after.Last, after.Items = max(after.Last, g.TheirDay), after.Items+g.Items
	}
	return s.store.CommitMatch(ctx, run, staged, retired, after)
}

func newID() int64 { return 1 + rand.Int64N(1<<62) }

// A matcher is one pass over a provider's rows and movements.
type matcher struct {
	linker   linker
	coverage *coverage
	results  results
	// unanswered has the findings that a statement to come could answer, by their line. They are
	// weighed last, when it is known which days are missing.
	unanswered spool
}

var unansweredLines = []Line{OnlyOurs, RefundMissing}

func (m *matcher) close() {
	m.linker.close()
	m.results.items.close()
	m.unanswered.close()
}

func (m *matcher) run(ctx context.Context, imports []Import, progress Progress) error {
	if err := m.linker.load(ctx, imports, progress.counter(Loading)); err != nil {
		return err
	}
	err := m.linker.link(ctx, func(item *Item) {
		m.coverage.cover(m.coverage.dayOf(item.Theirs.At))
		if kind := item.Theirs.Kind; kind.Sign() == 0 {
			m.results.add(Line(kind), item)
		}
	})
	if err != nil {
		return err
	}
	count := progress.counter(Matching)
	err = m.linker.byPayment.eachPartition(ctx, func(_ int, items []Item) error {
		count(len(items))
		return m.judgeAll(ctx, items)
	})
	if err != nil {
		return err
	}
	m.linker.close()
	return m.weighUnanswered()
}

func (m *matcher) judgeAll(ctx context.Context, items []Item) error {
	payments := gather(items)
	var unsure []*payment
	for i := range payments {
		if payments[i].needsOrder() {
			unsure = append(unsure, &payments[i])
		}
	}
	for batch := range slices.Chunk(unsure, reconcile.MaxPage) {
		ids := make([]string, len(batch))
		for i, p := range batch {
			ids[i] = p.key.id
		}
		states, err := m.linker.store.OrderStates(ctx, ids)
		if err != nil {
			return err
		}
		for _, p := range batch {
			p.order = states[p.key.id]
		}
	}
	alike := map[string]int64{}
	for i := range payments {
		payments[i].judge(m.coverage.now.Add(-m.coverage.terms.Lag), func(line Line, item Item) {
			if line.IsFinding() {
				item.Finding = findingID(line, &item, alike)
			}
			m.record(line, &item)
		})
	}
	return nil
}

func gather(items []Item) []payment {
	payments := make([]payment, 0, len(items)/2)
	places := make(map[paymentKey]int, len(items)/2)
	for i := range items {
		item, key := &items[i], items[i].paymentKey()
		place, seen := places[key]
		if !seen {
			place, places[key], payments = len(payments), len(payments), append(payments, payment{key: key})
		}
		if p := &payments[place]; item.HasOurs() {
			p.ours = append(p.ours, item.Ours)
		} else {
			p.theirs = append(p.theirs, item.Theirs)
		}
	}
	return payments
}

// findingID names a finding by what it says, and not by the file or layout that showed it, so
// that its note outlives a new import but not a new amount. alike numbers those that say the same.
func findingID(line Line, item *Item, alike map[string]int64) string {
	ours, theirs := item.OurMoney(), item.Theirs.Money
	says := appendTexts(appendNumbers(nil, ours.Amount, theirs.Amount),
		string(line), item.paymentKey().id, string(ours.Currency), string(theirs.Currency))
	alike[string(says)]++
	sum := sha256.Sum256(appendNumbers(says, alike[string(says)]))
	return hex.EncodeToString(sum[:10])
}

func (m *matcher) record(line Line, item *Item) {
	if line == Matched {
		m.coverage.delays[m.coverage.dayOf(item.Theirs.At)-m.coverage.dayOf(item.Ours.At)]++
	}
	if number := slices.Index(unansweredLines, line); number >= 0 {
		m.coverage.unanswered[m.coverage.dayOf(item.Ours.At)] = true
		m.unanswered.put(number, item)
	} else {
		m.results.add(line, item)
	}
}

func (m *matcher) weighUnanswered() error {
	usualDelay := m.coverage.usualDelay()
	for number, finding := range unansweredLines {
		err := m.unanswered.each(number, func(item *Item, _ []byte) error {
			line := m.coverage.weigh(finding, item.Ours.At, usualDelay)
			if line != finding {
				item.Finding = ""
			}
			m.results.add(line, item)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
