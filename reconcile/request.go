package reconcile

// A Request is the record of one hold: on disk before its first call, and kept after its last.
type Request struct {
	ID   string `json:"id"`
	Line int    `json:"line"`
	// Hold is what has been proven of it.
	Hold          Hold    `json:"hold,omitzero"`
	TransactionID string  `json:"transaction_id,omitzero"`
	ExpiresAt     Instant `json:"expires_at,omitzero"`
	// ChangedAt is when Hold took its value, by the provider's clock where a report told.
	ChangedAt Instant `json:"changed_at,omitzero"`
	// Refusal is why the provider would not place it.
	Refusal Refusal `json:"refusal,omitzero"`

	Place   Operation `json:"place,omitzero"`
	Confirm Operation `json:"confirm,omitzero"`
	Cancel  Operation `json:"cancel,omitzero"`
	Lookup  Operation `json:"lookup,omitzero"`

	// Arrived is set once the provider has shown that it knows this request.
	Arrived bool `json:"arrived,omitzero"`
	// GivenUp is set once the request is only ever to be undone.
	GivenUp bool `json:"given_up,omitzero"`
	// Absent is set while the provider's last word to a cancel is "not found". Unless Hold has
	// ended, the request is then watched.
	Absent bool `json:"absent,omitzero"`
	// Adopted marks an authorization made elsewhere. It is not touched until it has Arrived,
	// which for it means verified.
	Adopted bool `json:"adopted,omitzero"`
	// Unsure is set while someone else may have taken the request further than we know.
	Unsure bool `json:"unsure,omitzero"`
	// Suspected marks a request that we have no record of sending: the period that a restore lost
	// may have sent it. Unused is set once its provider has shown that nobody did.
	Suspected bool `json:"suspected,omitzero"`
	Unused    bool `json:"unused,omitzero"`
	// Ask is set while a lookup is wanted, whatever else is planned.
	Ask bool `json:"ask,omitzero"`
	// StaleLookups counts the lookups that began before Ask or Unsure was set, or before we
	// learned that the hold had arrived or ended. They tell nothing of what came after.
	StaleLookups int `json:"stale_lookups,omitzero"`
	// Captured is set while a capture stands on the provider's books, refunded or not.
	Captured bool `json:"captured,omitzero"`
	// CaptureFailed is set while the provider's last word is that the capture failed.
	CaptureFailed bool `json:"capture_failed,omitzero"`
	// CaptureFactAt is the provider's time of the latest report about the capture.
	CaptureFactAt Instant `json:"capture_fact_at,omitzero"`
	// RefundFailed is set while the provider's last word is that our refund failed.
	RefundFailed bool `json:"refund_failed,omitzero"`
	// FailedRefunds lists the provider's ids of refunds that failed, so that each is heeded once.
	FailedRefunds []string `json:"failed_refunds,omitzero"`
	// Manual is set if a person supplied its outcome.
	Manual bool `json:"manual,omitzero"`
	// Seen is the provider's own answer at the latest lookup.
	Seen Sighting `json:"seen,omitzero"`
}

// A Sighting is what a lookup found.
type Sighting struct {
	At      Instant `json:"at"`
	Outcome Outcome `json:"outcome"`
	Hold    Hold    `json:"hold,omitzero"`
	Money   Money   `json:"money,omitzero"`
}

// An Operation is the record of one kind of call: a place, a confirm, a cancel, a lookup or a
// delivery. Sends are numbered from 1, so that folding an answer in twice changes nothing.
type Operation struct {
	// Sends counts the sends recorded, and Answered is the number of the latest one answered.
	Sends    int `json:"sends,omitzero"`
	Answered int `json:"answered,omitzero"`
	// Cleared says that the sends up to this number are all known to have had no effect.
	Cleared int `json:"cleared,omitzero"`
	// Try counts the idempotency keys used up by definite answers.
	Try int `json:"try,omitzero"`
	// Lookups is how many lookups the request had had at the latest send.
	Lookups int `json:"lookups,omitzero"`
	// Since is when the first send that is still in doubt was recorded.
	Since Instant `json:"since,omitzero"`
	// SendBy is the last moment at which the latest send could go out. Until then, nobody else
	// sends: that is the only lease.
	SendBy Instant `json:"send_by,omitzero"`

	// Outcome, Refusal and Awaiting are the latest answer, which came At that time.
	Outcome  Outcome  `json:"outcome,omitzero"`
	Refusal  Refusal  `json:"refusal,omitzero"`
	Awaiting Awaiting `json:"awaiting,omitzero"`
	At       Instant  `json:"at,omitzero"`
	// Failures counts the sends in a row with no definite answer.
	Failures int `json:"failures,omitzero"`
	// RetryAt is the end of the pause before the next send.
	RetryAt Instant `json:"retry_at,omitzero"`
}

// MayHaveActed reports whether any send may have taken effect.
func (op *Operation) MayHaveActed() bool { return op.Cleared < op.Sends }

// InFlight reports whether a sender may still be at work on the latest send.
func (op *Operation) InFlight(now Instant) bool { return op.Answered < op.Sends && now < op.SendBy }

// Operation returns the record of one of the request's operations.
func (r *Request) Operation(op Op) *Operation {
	switch op {
	case Place:
		return &r.Place
	case Confirm:
		return &r.Confirm
	case Cancel:
		return &r.Cancel
	default:
		return &r.Lookup
	}
}

// MayBeConfirmed reports whether the request was, or may have been, captured or shipped.
func (r *Request) MayBeConfirmed() bool {
	return r.Hold == HoldConfirmed || r.Unsure || r.Confirm.MayHaveActed()
}

// unverified reports whether the request is adopted, and not yet proven to be this order's.
func (r *Request) unverified() bool { return r.Adopted && !r.Arrived }

// A Step is an operation in the words of its line.
type Step string

// The steps.
const (
	StepReserve   Step = "reserve"
	StepAuthorize Step = "authorize"
	StepCapture   Step = "capture"
	StepShip      Step = "ship"
	StepUnreserve Step = "unreserve"
	StepVoid      Step = "void"
	StepRefund    Step = "refund"
	StepLookup    Step = "lookup"
	StepNotify    Step = "notify"
)

// Steps lists every step.
var Steps = []Step{
	StepReserve, StepAuthorize, StepCapture, StepShip, StepUnreserve, StepVoid, StepRefund, StepLookup, StepNotify,
}

// Step names op as it applies to this request now.
func (r *Request) Step(op Op) Step {
	payment := r.Line == PaymentLine
	switch {
	case op == Place && payment:
		return StepAuthorize
	case op == Place:
		return StepReserve
	case op == Confirm && payment:
		return StepCapture
	case op == Confirm:
		return StepShip
	case op == Cancel && !payment:
		return StepUnreserve
	case op == Cancel && r.MayBeConfirmed():
		return StepRefund
	case op == Cancel:
		return StepVoid
	default:
		return StepLookup
	}
}

// A Route is one operation at one provider or notification endpoint. Each has its own breaker.
type Route struct {
	Destination string `json:"destination"`
	Op          Op     `json:"op"`
}
