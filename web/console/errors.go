package console

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
)

// StatusOf returns the HTTP status for a denial, an error of echo's, or a failure of ours.
func StatusOf(err error) int {
	if refused, ok := errors.AsType[*echo.HTTPError](err); ok {
		return refused.Code
	}
	switch reconcile.DenialOf(err) {
	case "":
		return http.StatusInternalServerError
	case reconcile.DeniedInvalid:
		return http.StatusBadRequest
	case reconcile.DeniedNotFound:
		return http.StatusNotFound
	case reconcile.DeniedRole:
		return http.StatusForbidden
	case reconcile.DeniedOverloaded:
		return http.StatusServiceUnavailable
	default:
		return http.StatusConflict
	}
}

// Fail is an [echo.HTTPErrorHandler] that answers with an error page. It logs a failure of ours,
// and shows nothing of it.
func (con *Console) Fail(err error, c echo.Context) {
	status := StatusOf(err)
	if status == http.StatusInternalServerError && c.Request().Context().Err() == nil {
		con.config.Log.Error("a console page failed", "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		return
	}
	ctx := Context(c)
	title, help := problemKeys(status)
	title, help = i18n.T(ctx, title), i18n.T(ctx, help)
	if denied, ok := errors.AsType[*reconcile.Error](err); ok {
		switch status {
		case http.StatusBadRequest:
			help = denied.Message
		case http.StatusConflict:
			help = i18n.Word(ctx, denied.Denial)
		}
	}
	if err := con.Render(c, status, views.Page{Title: title, Body: views.Problem(title, help)}); err != nil {
		con.config.Log.Debug("an error page was not sent", "route", c.Path(), "error", err)
	}
}

func problemKeys(status int) (title, help string) {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "error.forbidden", "error.forbidden_help"
	case status == http.StatusNotFound:
		return "error.not_found", "error.not_found_help"
	case status == http.StatusConflict:
		return "error.conflict", "error.invalid_help"
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return "error.busy", "error.busy_help"
	case status < http.StatusInternalServerError:
		return "error.invalid", "error.invalid_help"
	default:
		return "error.internal", "error.internal_help"
	}
}
