package console

import (
	"mime"
	"strconv"

	"github.com/labstack/echo/v4"

	"unstuck/adapters/spreadsheet"
	"unstuck/reconcile"
	"unstuck/reconcile/pace"
)

// exportPage is as many orders as are read in about a millisecond, which a checkout may wait for.
const exportPage = 128

// Export streams a whole list as a CSV file, holding one page of it at a time.
func Export[Row any](c echo.Context, filename string, header []string,
	read func(after reconcile.Cursor) (reconcile.Page[Row], error), cells func(Row) []string,
) error {
	page, err := read("")
	if err != nil {
		return err
	}
	headers := c.Response().Header()
	headers.Set(echo.HeaderContentType, "text/csv; charset=utf-8")
	headers.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
	sheet, err := spreadsheet.New(c.Response(), header...)
	var pacer pace.Pacer
	for ; err == nil; page, err = read(page.Next) {
		for _, row := range page.Rows {
			pacer.Step()
			if err := sheet.Row(cells(row)...); err != nil {
				return err
			}
		}
		if page.Next == "" {
			return sheet.Flush()
		}
	}
	return err
}

// OrderColumns is the header of orders as CSV, here and on the command line.
var OrderColumns = []string{
	"id", "reference", "user_id", "status", "reason", "amount", "currency", "payment", "stock",
	"payment_provider", "stock_provider", "payment_request_id", "payment_transaction_id", "created_at",
	"cause", "needs_person", "stuck_provider", "stuck_step", "stuck_since", "deadline",
}

func (con *Console) exportOrders(c echo.Context) error {
	ctx := Context(c)
	f, err := requestedFilter(ctx, c)
	if err != nil {
		return err
	}
	name := "orders.csv"
	if f.Stuck() {
		name = "stuck.csv"
	}
	return Export(c, name, OrderColumns, func(after reconcile.Cursor) (reconcile.Page[*reconcile.Order], error) {
		return con.config.Store.OrdersWithoutHistory(ctx, f, after, exportPage)
	}, OrderCells)
}

// OrderCells is an order's row under [OrderColumns].
func OrderCells(o *reconcile.Order) []string {
	var payment reconcile.Request
	if r := o.Current(reconcile.PaymentLine); r != nil {
		payment = *r
	}
	deadline := o.Stuck.Deadline
	if deadline >= reconcile.Never {
		deadline = 0
	}
	return []string{
		o.ID, o.Reference, o.UserID, string(o.Status), string(o.Reason), o.Money.Decimal(), string(o.Money.Currency),
		string(o.MoneyPosition()), string(o.StockPosition()),
		o.PaymentProvider, o.StockProvider, payment.ID, payment.TransactionID, spreadsheet.Time(o.CreatedAt.Time()),
		string(o.Stuck.Cause), strconv.FormatBool(o.Stuck.NeedsPerson), o.Stuck.Provider, string(o.Stuck.Step),
		spreadsheet.Time(o.Stuck.Since.Time()), spreadsheet.Time(deadline.Time()),
	}
}
