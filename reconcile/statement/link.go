package statement

import (
	"cmp"
	"context"
	"slices"

	"unstuck/reconcile"
)

// A linker brings together what concerns one payment. A row passes from spool to spool until it
// has an order, or has no id left to try.
type linker struct {
	store    Store
	provider string

	byKey, byCharge, byOurID, byReference, byPayment spool
	// A lead is an item with only an order, and in Finding an id that leads to it.
	ourIDLeads, referenceLeads spool
}

func (l *linker) close() {
	for _, s := range []*spool{&l.byKey, &l.byCharge, &l.byOurID, &l.byReference, &l.byPayment, &l.ourIDLeads, &l.referenceLeads} {
		s.close()
	}
}

func addLead(leads *spool, id, orderID string) {
	if id != "" {
		leads.putUnder(id, &Item{Finding: id, OrderID: orderID})
	}
}

func (l *linker) load(ctx context.Context, imports []Import, count func(int)) error {
	var items []Item
	for _, i := range imports {
		err := l.store.ImportBlocks(ctx, i.ID, func(block []byte) (err error) {
			items, err = decodeItems(items[:0], block)
			for n := range items {
				items[n].Theirs.Import = i.ID
				l.byKey.putUnder(items[n].Theirs.Key, &items[n])
			}
			count(len(items))
			return err
		})
		if err != nil {
			return err
		}
	}
	return l.store.EachMovement(ctx, l.provider, func(m reconcile.Movement) error {
		addLead(&l.ourIDLeads, m.RequestID, m.OrderID)
		addLead(&l.referenceLeads, m.TransactionID, m.OrderID)
		l.place(&Item{OrderID: m.OrderID, Ours: m})
		count(1)
		return nil
	})
}

// link leaves every movement, and each real row that concerns a payment, in byPayment. It shows
// each real row to visit.
func (l *linker) link(ctx context.Context, visit func(*Item)) error {
	if err := l.upsert(ctx, visit); err != nil {
		return err
	}
	if err := l.shareIDs(ctx); err != nil {
		return err
	}
	if err := l.followOurIDs(ctx); err != nil {
		return err
	}
	return l.followReferences(ctx)
}

// upsert keeps one row for each natural key.
func (l *linker) upsert(ctx context.Context, visit func(*Item)) error {
	defer l.byKey.close()
	type naturalKey struct {
		layout Layout
		key    string
	}
	standing := map[naturalKey]*Row{}
	return l.byKey.eachPartition(ctx, func(_ int, items []Item) error {
		clear(standing)
		for i := range items {
			row := &items[i].Theirs
			if key := (naturalKey{row.Layout, row.Key}); standing[key] == nil || row.replaces(standing[key]) {
				standing[key] = row
			}
		}
		for i := range items {
			item, row := &items[i], &items[i].Theirs
			winner := standing[naturalKey{row.Layout, row.Key}]
			winner.borrowIDs(row) // the files may have been exported with different columns
			if winner != row {
				*item = Item{}
			}
		}
		for i := range items {
			l.admit(&items[i], visit)
		}
		return nil
	})
}

func (l *linker) admit(item *Item, visit func(*Item)) {
	if !item.HasTheirs() {
		return
	}
	visit(item)
	switch row := &item.Theirs; {
	case row.Kind.Sign() == 0:
	case row.Charge != "":
		l.byCharge.putUnder(row.Charge, item)
	default:
		l.byOurID.putUnder(cmp.Or(row.OurID, row.Key), item)
	}
}

// replaces reports whether r is the later word on a row. A sum of refunds so far only grows.
func (r *Row) replaces(other *Row) bool {
	if r.isRunningSum() && r.Money != other.Money {
		return r.Money.Amount < other.Money.Amount
	}
	return r.Import > other.Import
}

func (r *Row) isRunningSum() bool { return r.Layout == StripePayments && r.Kind == Refund }

func (r *Row) borrowIDs(from *Row) {
	r.OurID, r.Reference, r.Charge = cmp.Or(r.OurID, from.OurID), cmp.Or(r.Reference, from.Reference), cmp.Or(r.Charge, from.Charge)
}

// shareIDs gives each row of a charge the ids that any of them has.
func (l *linker) shareIDs(ctx context.Context) error {
	defer l.byCharge.close()
	first := map[string]*Row{}
	return l.byCharge.eachPartition(ctx, func(_ int, items []Item) error {
		clear(first)
		for i := range items {
			row := &items[i].Theirs
			first[row.Charge] = cmp.Or(first[row.Charge], row)
			first[row.Charge].borrowIDs(row)
		}
		for i := range items {
			row := &items[i].Theirs
			row.borrowIDs(first[row.Charge])
			l.byOurID.putUnder(cmp.Or(row.OurID, row.Key), &items[i])
		}
		return nil
	})
}

func ourID(r *Row) string     { return r.OurID }
func reference(r *Row) string { return r.Reference }

func (l *linker) followOurIDs(ctx context.Context) error {
	defer l.byOurID.close()
	defer l.ourIDLeads.close()
	return l.byOurID.eachPartition(ctx, func(number int, items []Item) error {
		if err := follow(&l.ourIDLeads, number, items, ourID); err != nil {
			return err
		}
		if err := l.lookUp(ctx, items, ourID, ByRequestOrTransaction, ByOrderID); err != nil {
			return err
		}
		for i := range items {
			if item, row := &items[i], &items[i].Theirs; item.OrderID == "" {
				l.byReference.putUnder(cmp.Or(row.Reference, row.Key), item)
			} else {
				addLead(&l.referenceLeads, row.Reference, item.OrderID) // for its refunds and disputes
				l.place(item)
			}
		}
		return nil
	})
}

func (l *linker) followReferences(ctx context.Context) error {
	defer l.byReference.close()
	defer l.referenceLeads.close()
	return l.byReference.eachPartition(ctx, func(number int, items []Item) error {
		if err := follow(&l.referenceLeads, number, items, reference); err != nil {
			return err
		}
		if err := l.lookUp(ctx, items, reference, ByRequestOrTransaction); err != nil {
			return err
		}
		// The shop's order number comes last, since a canceled order and its successor share it.
		if err := l.lookUp(ctx, items, ourID, ByShopReference); err != nil {
			return err
		}
		for i := range items {
			l.place(&items[i])
		}
		return nil
	})
}

// follow gives items the orders that their ids lead to. The first lead for an id counts.
func follow(leads *spool, partition int, items []Item, id func(*Row) string) error {
	orders := make(map[string]string, len(items))
	err := leads.each(partition, func(lead *Item, _ []byte) error {
		orders[lead.Finding] = cmp.Or(orders[lead.Finding], lead.OrderID)
		return nil
	})
	adopt(items, id, orders)
	return err
}

func adopt(items []Item, id func(*Row) string, orders map[string]string) {
	for i := range items {
		if items[i].OrderID == "" {
			items[i].OrderID = orders[id(&items[i].Theirs)]
		}
	}
}

// lookUp asks the database for orders that the ledger does not lead to, such as one that we
// believe was never charged.
func (l *linker) lookUp(ctx context.Context, items []Item, id func(*Row) string, sorts ...IDSort) error {
	for _, sort := range sorts {
		var ids []string
		for i := range items {
			if text := id(&items[i].Theirs); items[i].OrderID == "" && text != "" {
				ids = append(ids, text)
			}
		}
		for batch := range slices.Chunk(ids, reconcile.MaxPage) {
			orders, err := l.store.OrderLeads(ctx, l.provider, sort, batch)
			if err != nil {
				return err
			}
			adopt(items, id, orders)
		}
	}
	return nil
}

func (l *linker) place(item *Item) { l.byPayment.putUnder(item.paymentKey().id, item) }

// A paymentKey is an order's id, or else the best id that a stranger's row has.
type paymentKey struct {
	id      string
	isOrder bool
}

func (i *Item) paymentKey() paymentKey {
	r := &i.Theirs
	return paymentKey{id: cmp.Or(i.OrderID, r.Reference, r.Charge, r.OurID, r.Key), isOrder: i.OrderID != ""}
}
