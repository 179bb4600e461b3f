package statement

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"unstuck/reconcile"
	"unstuck/reconcile/calendar"
)

// rowsPerWrite bounds the groups and blocks in one write, as blockBytes bounds its size.
const rowsPerWrite = 32

var allDays = calendar.Period{From: 1, To: math.MaxInt32}

// results sorts judged items into groups.
type results struct {
	zone    *time.Location
	groups  []Group
	numbers map[GroupKey]int // a group's place in groups, and its bucket in items
	items   spool
}

func (r *results) add(line Line, item *Item) {
	key := GroupKey{Line: line}
	if item.HasOurs() {
		key.OurDay, key.OurCurrency = calendar.DayOf(item.Ours.At, r.zone), item.Ours.Money.Currency
	}
	if item.HasTheirs() {
		key.TheirDay, key.TheirCurrency = calendar.DayOf(item.Theirs.At, r.zone), item.Theirs.Money.Currency
	}
	number, seen := r.numbers[key]
	if !seen {
		// Decoded texts are parts of large strings, which a key must not keep alive.
		key.Line = Line(strings.Clone(string(line)))
		key.OurCurrency = reconcile.Currency(strings.Clone(string(key.OurCurrency)))
		key.TheirCurrency = reconcile.Currency(strings.Clone(string(key.TheirCurrency)))
		number, r.numbers[key] = len(r.groups), len(r.groups)
		r.groups = append(r.groups, Group{ID: newID(), GroupKey: key})
	}
	g := &r.groups[number]
	g.Items++
	g.Ours += item.OurMoney().Amount
	g.Theirs += item.Theirs.Money.Amount
	g.Digest += digestOf(r.items.put(number, item))
}

// keepIf lets an old group stand for its key, if the items that the key has now give a digest.
func (r *results) keepIf(old Group, digest int64) bool {
	number, seen := r.numbers[old.GroupKey]
	switch {
	case seen && r.groups[number].Digest == digest:
		r.groups[number] = old
	case !seen && digest == 0:
		r.numbers[old.GroupKey], r.groups = len(r.groups), append(r.groups, old)
	default:
		return false
	}
	return true
}

// stage writes the groups that the last match did not have. It returns how many they are, and
// the ids of those that no longer hold.
func (r *results) stage(ctx context.Context, store MatchStore, run Run, standing []Group, count func(int)) (staged int, retired []int64, err error) {
	kept := make([]bool, len(r.groups))
	for _, old := range standing {
		if number, ok := r.numbers[old.GroupKey]; ok && r.groups[number].Digest == old.Digest {
			kept[number] = true
		} else {
			retired = append(retired, old.ID)
		}
	}
	w := groupWriter{write: func(groups []Group, blocks []Block) error { return store.StageGroups(ctx, run, groups, blocks) }}
	for number, g := range r.groups {
		if kept[number] {
			continue
		}
		staged++
		w.groups, w.open = append(w.groups, g), Block{Group: g.ID}
		err := r.items.each(number, func(item *Item, encoded []byte) error {
			count(1)
			return w.add(item, encoded)
		})
		if err == nil {
			err = w.seal()
		}
		if err != nil {
			return 0, nil, err
		}
	}
	return staged, retired, w.flush()
}

// A groupWriter packs items into blocks, and blocks into writes of a bounded size.
type groupWriter struct {
	write  func([]Group, []Block) error
	groups []Group
	blocks []Block
	bytes  int
	open   Block
	list   idList
}

func (w *groupWriter) add(item *Item, encoded []byte) error {
	b := &w.open
	w.list = item.listIDs(w.list)
	b.Data, b.IDs = append(b.Data, encoded...), w.list.appendTo(b.IDs)
	if item.Finding != "" {
		b.Finding, b.OrderID, b.Ours, b.Theirs = item.Finding, item.OrderID, item.OurMoney().Amount, item.Theirs.Money.Amount
	} else if w.bytes+len(b.Data) < blockBytes {
		return nil
	}
	return w.seal()
}

func (w *groupWriter) seal() error {
	if len(w.open.Data) == 0 {
		return nil
	}
	w.blocks, w.bytes = append(w.blocks, w.open), w.bytes+len(w.open.Data)
	w.open = Block{Group: w.open.Group, Position: w.open.Position + 1}
	if w.bytes < blockBytes && len(w.groups)+len(w.blocks) < rowsPerWrite {
		return nil
	}
	return w.flush()
}

func (w *groupWriter) flush() error {
	if len(w.blocks) == 0 {
		return nil
	}
	err := w.write(slices.Clip(w.groups), slices.Clip(w.blocks))
	w.groups, w.blocks, w.bytes = nil, nil, 0
	return err
}
