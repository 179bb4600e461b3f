package holdapi

import (
	"net/http"

	"github.com/tidwall/gjson"

	"unstuck/adapters/httpcall"
	"unstuck/reconcile"
)

// A definiteError is an error reply that the protocol gives a meaning.
type definiteError struct {
	op      reconcile.Op
	only    reconcile.Kind // empty for both kinds
	status  int
	code    string
	outcome reconcile.Outcome
	refusal reconcile.Refusal
}

var definiteErrors = []definiteError{
	{reconcile.Place, reconcile.Payment, 402, "declined", reconcile.Refused, reconcile.Declined},
	{reconcile.Place, reconcile.Stock, 409, "out_of_stock", reconcile.Refused, reconcile.OutOfStock},
	{reconcile.Place, "", 409, "already_accepted", reconcile.Refused, reconcile.Duplicate},
	{reconcile.Place, "", 409, "canceled", reconcile.Refused, reconcile.AlreadyCanceled},
	{reconcile.Confirm, "", 409, "already_accepted", reconcile.Done, ""},
	{reconcile.Confirm, "", 409, "expired", reconcile.Refused, reconcile.Lapsed},
	{reconcile.Confirm, "", 409, "canceled", reconcile.Refused, reconcile.AlreadyCanceled},
	{reconcile.Cancel, "", 409, "already_accepted", reconcile.Done, ""},
	{reconcile.Cancel, "", 404, "not_found", reconcile.NotFound, ""},
	{reconcile.Cancel, reconcile.Stock, 409, "already_confirmed", reconcile.Refused, reconcile.AlreadyShipped},
	{reconcile.Lookup, "", 404, "not_found", reconcile.NotFound, ""},
}

// read gives a reply its meaning. The payment method is kept out of the answer's Detail.
func (p *Provider) read(op reconcile.Op, reply httpcall.Reply, paymentMethod string) reconcile.Answer {
	if answer, failed := reply.Failure(); failed {
		return answer
	}
	if reply.Status == http.StatusOK || reply.Status == http.StatusNoContent {
		return readSuccess(op, reply)
	}
	code := field(reply.Body, "error")
	for _, e := range definiteErrors {
		if e.op == op && e.status == reply.Status && e.code == code && (e.only == "" || e.only == p.traits.Kind) {
			return reconcile.Answer{Outcome: e.outcome, Refusal: e.refusal, HTTPStatus: e.status, Detail: e.code}
		}
	}
	answer := reply.Unknown(httpcall.Code(code, p.token.Reveal(), paymentMethod))
	invalid := reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity
	if invalid && code != "" && op != reconcile.Lookup {
		answer.Outcome, answer.Refusal = reconcile.Refused, reconcile.Invalid
	}
	return answer
}

func readSuccess(op reconcile.Op, reply httpcall.Reply) reconcile.Answer {
	if reply.Garbled() {
		return reply.Unknown("the reply is not valid JSON")
	}
	answer := reconcile.Answer{Outcome: reconcile.Done, HTTPStatus: reply.Status}
	if op == reconcile.Confirm || op == reconcile.Cancel {
		return answer
	}
	if op == reconcile.Lookup {
		answer.Hold = reconcile.Hold(field(reply.Body, "state"))
		if answer.Hold != reconcile.HoldHeld && answer.Hold != reconcile.HoldConfirmed && !answer.Hold.Ended() {
			return reply.Unknown("the reply has no known state")
		}
	}
	answer.TransactionID = field(reply.Body, "transaction_id")
	if answer.TransactionID == "" && !answer.Hold.Ended() {
		return reply.Unknown("the reply has no transaction_id")
	}
	return answer
}

// field returns a string member of a JSON object, or "".
func field(body []byte, name string) string {
	if !gjson.ValidBytes(body) {
		return ""
	}
	return gjson.GetBytes(body, name).Str
}
