// Package statements serves statements and daily totals, in the console and in the API.
package statements

import (
	"io"
	"strconv"

	"github.com/labstack/echo/v4"

	"unstuck/adapters/statementfile"
	"unstuck/adapters/tabular"
	"unstuck/reconcile"
	"unstuck/reconcile/calendar"
	"unstuck/reconcile/statement"
	"unstuck/reconcile/totals"
	"unstuck/views/statementview"
	"unstuck/web/console"
	"unstuck/web/guard"
)

// MaxUpload is the most bytes in a statement that comes over HTTP. The command takes larger ones.
const MaxUpload = 1 << 30

// Handlers are the routes' handlers.
type Handlers struct {
	Console    *console.Console
	Statements *statement.Service
	Totals     *totals.Service
	// Files says how to read each provider's statements. One that it lacks has the known layouts.
	Files map[string]statementfile.Config
}

// Mount adds the pages and the API's routes.
func (h Handlers) Mount(routes *guard.Routes) {
	viewers := routes.Console(reconcile.Viewer)
	viewers.GET(statementview.BridgePath, h.showBridge)
	viewers.GET(statementview.RowsPath, h.showRows)
	viewers.GET(statementview.ExportPath, h.export)
	viewers.GET(statementview.ImportsPath, h.showImports)
	viewers.GET(statementview.TotalsPath, h.showTotals)
	may := func(action reconcile.Action) guard.Group { return routes.Console(statement.Needs(action)) }
	may(statement.ActionImport).GET(statementview.UploadPath, h.askUpload)
	may(statement.ActionImport).Uploads(MaxUpload).POST(statementview.UploadPath, h.upload)
	may(statement.ActionRemove).GET(statementview.RemovePath, h.askRemove)
	may(statement.ActionRemove).POST(statementview.RemovePath, h.remove)
	may(statement.ActionExplain).POST(statementview.NotePath, h.explain)
	may(statement.ActionMatch).POST(statementview.MatchPath, h.match)
	h.mountAPI(routes)
}

// open starts to read a file, with the options that a form or a query has.
func (h Handlers) open(c echo.Context, content io.Reader, name string, value func(string) string) (u statement.Upload, err error) {
	u = statement.Upload{Provider: h.Statements.ProviderOr(value("provider")), Actor: guard.Actor(c)}
	if u.Covers, err = calendar.ParsePeriod(value("from"), value("to")); err != nil {
		return u, err
	}
	options := tabular.Options{Encoding: value("encoding"), Decimal: tabular.DecimalMark(value("decimal")), Dates: tabular.DateOrder(value("dates"))}
	u.File, err = statementfile.Open(content, name, h.Files[u.Provider].With(options))
	return u, err
}

func importID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, reconcile.Deny(reconcile.DeniedNotFound, "there is no import %.20q", text)
	}
	return id, nil
}

func (h Handlers) export(c echo.Context) error {
	q, err := h.Statements.ParseQuery(c.QueryParam)
	if err != nil {
		return err
	}
	return console.Export(c, "statement-rows.csv", statementfile.ExportHeader, func(after reconcile.Cursor) (reconcile.Page[statement.Entry], error) {
		return h.Statements.Entries(c.Request().Context(), q, after, reconcile.MaxPage)
	}, func(e statement.Entry) []string { return statementfile.ExportCells(q.Provider, e) })
}

func (h Handlers) sheet(c echo.Context) (totals.Sheet, error) {
	period, err := calendar.ParsePeriod(c.QueryParam("from"), c.QueryParam("to"))
	if err != nil {
		return totals.Sheet{}, err
	}
	return h.Totals.Sheet(c.Request().Context(), period)
}
