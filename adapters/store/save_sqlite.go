package store

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"unstuck/reconcile/readmodel"
)

// The statements of a save on SQLite. Their parameters are the fields of [saveRows].
const (
	insertOrder = `INSERT INTO orders (id, revision, status, updated_at, pending, progress, history, reason, due_at, reference_freed, undelivered, repaired,
			user_id, reference, adopted_id, currency, amount, payment_provider, stock_provider, other_providers, created_at, spec, erasable)
		VALUES (:order_id, 1, :status, :updated_at, :pending, :progress, :history, nullif(:reason, ''), nullif(:due_at, 0), :reference_freed, :undelivered, :repaired,
			:user_id, nullif(:reference, ''), nullif(:adopted_id, ''), :currency, :amount, :payment_provider, :stock_provider, :other_providers, :created_at, :spec, :erasable)
		ON CONFLICT DO NOTHING`
	setProgress = `UPDATE orders SET revision = revision + 1, status = :status, updated_at = :updated_at, pending = :pending, progress = :progress, history = :history`
	// A claim moves due_at and not the revision. This then matches no row, and the next statement puts due_at back.
	updateOrder           = setProgress + ` WHERE id = :order_id AND revision = :revision AND coalesce(due_at, 0) = :due_at`
	updateOrderAndIndexes = setProgress + `, reason = nullif(:reason, ''), due_at = nullif(:due_at, 0),
		reference_freed = :reference_freed, undelivered = :undelivered, repaired = :repaired, amount = :amount WHERE id = :order_id AND revision = :revision`
	insertKey   = `INSERT OR IGNORE INTO order_keys (hash, order_id) VALUES (:hash, :order_id)`
	insertTerm  = `INSERT INTO customer_terms (term, created_at, order_id) VALUES (:term, :created_at, :order_id)`
	unparkOrder = `DELETE FROM parked_orders WHERE order_id = :order_id AND destination = :destination AND op = :op`
	parkOrder   = `REPLACE INTO parked_orders (order_id, destination, op, failures, claimable_at) VALUES (:order_id, :destination, :op, :failures, :claimable_at)`
	markStuck   = `REPLACE INTO stuck_orders (order_id, cause, needs_person, provider, step, exposure, currency, status, since, deadline, created_at, owner, snoozed_until, snoozed_stake)
		VALUES (:order_id, :cause, :needs_person, :provider, :step, :exposure, :currency, :status, :since, :deadline, :created_at, :owner, :snoozed_until, :snoozed_stake)`
	unmarkStuck    = `DELETE FROM stuck_orders WHERE order_id = :order_id`
	markAsked      = `REPLACE INTO waiting_refunds (order_id, asked_at) VALUES (:order_id, :asked_at)`
	unmarkAsked    = `DELETE FROM waiting_refunds WHERE order_id = :order_id`
	insertMovement = `INSERT INTO movements (at, order_id, number, kind, provider, request_id, transaction_id, refund_id, currency, amount)
		VALUES (:at, :order_id, :number, :kind, :provider, :request_id, :transaction_id, :refund_id, :currency, :amount)`
	addCount = `INSERT INTO stuck_counts (cause, needs_person, provider, step, exposure, currency, status, shard, orders, amount, at_stake)
		VALUES (:cause, :needs_person, :provider, :step, :exposure, :currency, :status, 0, :orders, :amount, :at_stake)
		ON CONFLICT DO UPDATE SET orders = orders + excluded.orders, amount = amount + excluded.amount, at_stake = at_stake + excluded.at_stake`
	addActivity = `INSERT INTO activity (slot, created, milestone, provider, currency, shard, orders, amount)
		VALUES (:slot, :created, :milestone, :provider, :currency, 0, :orders, :amount)
		ON CONFLICT DO UPDATE SET orders = orders + excluded.orders, amount = amount + excluded.amount`
)

// sqliteWriter commits a batch with prepared statements, on the one writing connection.
type sqliteWriter struct {
	db *sqlx.DB
	// prepared has the statements by their text.
	prepared map[string]*sqliteStatement
	// fence points to the arguments of fenceHolds. It is nil during a restore.
	fence      *[]any
	fenceHolds *sqlx.Stmt
}

func newSQLiteWriter(db *sqlx.DB, fence *[]any) (w *sqliteWriter, err error) {
	w = &sqliteWriter{db: db, prepared: map[string]*sqliteStatement{}, fence: fence}
	if w.fenceHolds, err = db.Preparex(`SELECT coalesce(` + unchanged + `, false)`); err != nil {
		return nil, fmt.Errorf("prepare the fence: %w", err)
	}
	for _, text := range []string{
		insertOrder, updateOrder, updateOrderAndIndexes, insertKey, insertTerm, unparkOrder, parkOrder,
		markAsked, unmarkAsked,
		markStuck, unmarkStuck, insertMovement, insertAudit, addCount, addActivity,
		beginWait, endWait, addWaitCount, addRecovery,
	} {
		named, err := db.PrepareNamed(text)
		if err != nil {
			return nil, fmt.Errorf("prepare a statement: %w", err)
		}
		w.prepared[text] = &sqliteStatement{named: named}
	}
	return w, nil
}

// A sqliteBatch is a transaction that stops at its first error.
type sqliteBatch struct {
	*sqliteWriter
	tx  *sqlx.Tx
	err error
}

// execEach runs a statement for each row, and reports whether that changed anything.
func execEach[Row any](b *sqliteBatch, text string, rows ...Row) (changed bool) {
	if len(rows) == 0 || b.err != nil {
		return false
	}
	statement := b.prepared[text]
	if statement.tx != b.tx {
		statement.bound, statement.tx = b.tx.Stmt(statement.named.Stmt.Stmt), b.tx
	}
	changed, b.err = execStatement(statement, rows)
	return changed
}

func (s *sqliteWriter) commit(batch []*write) error {
	tx, err := s.db.Beginx()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit there is nothing to roll back

	// The fence is read in the transaction, which may have waited for a newer release's migration.
	if s.fence != nil {
		var holds bool
		if err := tx.Stmtx(s.fenceHolds).Get(&holds, *s.fence...); err != nil || !holds {
			return cmp.Or(err, errChanged)
		}
	}
	b := &sqliteBatch{sqliteWriter: s, tx: tx}
	for _, w := range batch {
		if w.saved = b.writeOrder(w); w.saved {
			b.writeRelated(&w.rows)
		}
	}
	if b.writeCounters(batch); b.err != nil {
		return b.err
	}
	return tx.Commit()
}

func (b *sqliteBatch) writeOrder(w *write) (saved bool) {
	if w.isNew() {
		return execEach(b, insertOrder, w.rows.inserted...)
	}
	return !w.reindexed && execEach(b, updateOrder, w.rows.updated...) || execEach(b, updateOrderAndIndexes, w.rows.updated...)
}

func (b *sqliteBatch) writeRelated(rows *saveRows) {
	execEach(b, insertKey, rows.keys...)
	execEach(b, insertTerm, rows.terms...)
	execEach(b, unparkOrder, rows.unparked...)
	execEach(b, parkOrder, rows.parked...)
	execEach(b, markStuck, rows.stuck...)
	execEach(b, unmarkStuck, rows.unstuck...)
	execEach(b, markAsked, rows.waiting...)
	execEach(b, unmarkAsked, rows.answered...)
	execEach(b, endWait, rows.waitsEnded...)
	execEach(b, beginWait, rows.waitsBegun...)
	execEach(b, insertMovement, rows.movements...)
	execEach(b, insertAudit, rows.audit...)
}

// writeCounters writes each counter once for all the orders that were saved.
func (b *sqliteBatch) writeCounters(batch []*write) {
	counts, activity := map[counter]stuckIncrement{}, map[activityKey]increment{}
	waits, recoveries := readmodel.Waiting{}, map[recoveryKey]increment{}
	for _, w := range batch {
		if !w.saved {
			continue
		}
		for _, row := range w.rows.counts {
			counts[row.counter] = counts[row.counter].plus(row.stuckIncrement)
		}
		for _, row := range w.rows.waitCounts {
			waits[row.Wait] += row.Orders
		}
		for _, row := range w.rows.recoveries {
			recoveries[row.recoveryKey] = recoveries[row.recoveryKey].plus(row.increment)
		}
		for _, row := range w.rows.activity {
			activity[row.activityKey] = activity[row.activityKey].plus(row.increment)
		}
	}
	for key, sum := range counts {
		execEach(b, addCount, countRow{counter: key, stuckIncrement: sum})
	}
	for wait, orders := range waits {
		execEach(b, addWaitCount, waitCountRow{Wait: wait, Orders: orders})
	}
	for key, sum := range recoveries {
		execEach(b, addRecovery, recoveryRow{recoveryKey: key, increment: sum})
	}
	for key, sum := range activity {
		execEach(b, addActivity, activityRow{activityKey: key, increment: sum})
	}
}

func (*sqliteWriter) causedByOneSave(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	code := failure.Code() & 0xff
	return code == sqlitelib.SQLITE_CONSTRAINT || code == sqlitelib.SQLITE_TOOBIG || code == sqlitelib.SQLITE_MISMATCH || code == sqlitelib.SQLITE_ERROR
}
