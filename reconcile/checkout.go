package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The limits of one order.
const (
	// MaxName bounds every id and name, in characters.
	MaxName     = 500
	MaxItems    = 500
	MaxPayments = 10
	MaxCount    = 1_000_000_000
	// MaxAmount keeps the sum of millions of orders inside 64 bits.
	MaxAmount = 999_999_999_999
	// MaxObject bounds each metadata object and the payment details, in bytes, and MaxDepth their nesting.
	MaxObject = 64 << 10
	MaxDepth  = 16
	// MaxSource bounds the payment method, which may be a whole wallet token, and the return URL.
	MaxSource = 16 << 10
	// maxNameBytes keeps two names inside one entry of a PostgreSQL index.
	maxNameBytes = 1200
	// maxProviderBytes does the same for an order's id beside a JSON array of its providers.
	maxProviderBytes = 1200
)

// A Checkout is an order as the shop places it. What it leaves out takes the [Defaults].
type Checkout struct {
	Spec
	// Source is the way of paying of an order with one payment. Sources has that of each of its Payments.
	Source  PaymentSource
	Sources []PaymentSource
	// Deadline, if set, replaces the policy's StaleAfter.
	Deadline Instant
}

// Defaults are the settings for an order that does not name its providers, or say when to capture.
type Defaults struct {
	Payment, Stock string
	Capture        CaptureMode
}

// NewOrder checks a checkout, and returns the order that the first decision starts from.
func NewOrder(c Checkout, defaults Defaults, world World) (*Order, error) {
	if err := c.Normalize(); err != nil {
		return nil, err
	}
	c.applyDefaults(defaults)
	if err := c.checkProviders(world.Setup); err != nil {
		return nil, err
	}
	o := &Order{Spec: c.Spec, CreatedAt: world.Now, Progress: Progress{
		Status: Pending, Deadline: cmp.Or(c.Deadline, world.Now.Add(world.Policy.StaleAfter)), Sources: c.Sources, DueAt: Never,
	}}
	// A provider may still remember the ids of a like order that a restore has lost.
	if world.RestoredAt != 0 && o.CreatedAt < world.RestoredAt.Add(o.longestMemory(world.Setup)) {
		o.RestoredAt = world.RestoredAt
	}
	for line := range o.PaymentLines() {
		if adopted := o.Payment(line).AdoptedID; adopted != "" {
			o.addHold(Hold{ID: stemOf(world.Installation, c.ID) + holdName(line, 0), Line: line, TransactionID: adopted, Source: Adopted})
		}
	}
	return o, nil
}

// longestMemory returns how long any of the order's providers recognizes a repeat.
func (o *Order) longestMemory(setup *Setup) (window time.Duration) {
	for line := range o.Lines() {
		window = max(window, setup.Profiles[o.ProviderOf(line)].ResendWindow)
	}
	return window
}

// Normalize checks all that does not depend on the settings, and sets the fingerprint.
func (c *Checkout) Normalize() error {
	c.Money.Currency = Currency(strings.ToUpper(string(c.Money.Currency)))
	c.Payments, c.Sources = slices.Clone(c.Payments), slices.Clone(c.Sources)
	if err := cmp.Or(c.check(), c.checkPayments(), c.checkItems()); err != nil {
		return err
	}
	c.Fingerprint = c.fingerprint()
	return nil
}

func (c *Checkout) check() error {
	err := cmp.Or(
		CheckName("id", c.ID, true),
		CheckName("user_id", c.UserID, c.Origin != Imported),
		CheckName("reference", c.Reference, false),
		CheckName("customer.name", c.Customer.Name, false),
		CheckName("customer.email", c.Customer.Email, false),
		checkSource(&c.Source, c.AdoptedID),
		checkObject("metadata", &c.Metadata),
	)
	switch _, knownCurrency := c.Money.Currency.Digits(); {
	case err != nil:
		return err
	case c.ID == "." || c.ID == "..":
		return Deny(DeniedInvalid, "id cannot be %q, which no URL can name", c.ID)
	case !knownCurrency:
		return Deny(DeniedInvalid, "currency must be an ISO 4217 code, such as JPY or USD")
	case c.Origin == Imported && (c.Money.Amount < 1 || c.Money.Amount > MaxAmount):
		return Deny(DeniedInvalid, "amount must be from 1 to %d, in the currency's minor unit", int64(MaxAmount))
	case c.Money.Amount < 0 || c.Money.Amount > MaxAmount:
		return Deny(DeniedInvalid, "amount must be from 0 to %d, in the currency's minor unit", int64(MaxAmount))
	case c.Capture != "" && c.Capture != BeforeShipping && c.Capture != OnDispatch:
		return Deny(DeniedInvalid, "capture must be %s or %s", BeforeShipping, OnDispatch)
	case len(c.Items) > MaxItems:
		return Deny(DeniedInvalid, "items has %d entries, and the most is %d", len(c.Items), MaxItems)
	default:
		return nil
	}
}

func checkSource(source *PaymentSource, adoptedID string) error {
	return cmp.Or(
		CheckName("transaction_id", adoptedID, false),
		CheckProse("payment_method", source.Method, MaxSource),
		CheckProse("return_url", source.ReturnURL, MaxSource),
		checkObject("payment_details", &source.Details),
	)
}

// checkWayOfPaying requires one for a payment that we are to take, and refuses one for any other.
func (c *Checkout) checkWayOfPaying(payment Payment, source PaymentSource) error {
	given, ours := source.Method != "" || source.Details != nil || payment.AdoptedID != "", payment.Provider != NoProvider && payment.Amount > 0
	switch {
	case c.Origin != "" && payment.AdoptedID != "":
		return Deny(DeniedInvalid, "transaction_id is told with the result of a tracked order's call")
	case !ours && payment.AdoptedID != "":
		return Deny(DeniedInvalid, "transaction_id names an authorization, and there is nothing for us to charge")
	case c.Origin == "" && ours && !given:
		return Deny(DeniedInvalid, "payment_method is missing; give it, or payment_details, or the transaction_id of an authorization to adopt")
	default:
		return nil
	}
}

func (c *Checkout) checkPayments() error {
	if c.Payments == nil {
		return c.checkWayOfPaying(c.Payment(FirstPayment), c.Source)
	}
	switch {
	case len(c.Payments) == 0 && c.Money.Amount > 0, len(c.Payments) > MaxPayments:
		return Deny(DeniedInvalid, "payments must have from 1 to %d entries", MaxPayments)
	case c.Source.Method != "" || c.Source.Details != nil || c.AdoptedID != "":
		return Deny(DeniedInvalid, "give the way of paying in each of payments, and not also beside them")
	}
	c.Sources = append(c.Sources, make([]PaymentSource, max(len(c.Payments)-len(c.Sources), 0))...)
	var sum int64
	var adopted bool
	for i, payment := range c.Payments {
		err := cmp.Or(checkSource(&c.Sources[i], payment.AdoptedID), c.checkWayOfPaying(payment, c.Sources[i]))
		switch {
		case payment.Amount < 1 || payment.Amount > MaxAmount:
			err = fmt.Errorf("amount must be from 1 to %d", int64(MaxAmount))
		case adopted && payment.AdoptedID != "":
			err = errors.New("transaction_id is the second in this order, which can adopt only one")
		}
		if err != nil {
			return Deny(DeniedInvalid, "payments[%d].%v", i, err)
		}
		sum, adopted = sum+payment.Amount, adopted || payment.AdoptedID != ""
	}
	if sum != c.Money.Amount {
		return Deny(DeniedInvalid, "payments add up to %d, and the order's amount is %d", sum, c.Money.Amount)
	}
	return nil
}

func (c *Checkout) checkItems() error {
	var sum int64
	named := slices.ContainsFunc(c.Items, func(item Item) bool { return item.ID != "" })
	for i := range c.Items {
		item := &c.Items[i]
		err := cmp.Or(CheckName("id", item.ID, false), CheckName("product_id", item.ProductID, true), checkObject("metadata", &item.Metadata))
		switch {
		case err != nil:
		case item.Count < 1 || item.Count > MaxCount:
			err = fmt.Errorf("count must be from 1 to %d", MaxCount)
		case item.Amount != nil && (*item.Amount < 0 || *item.Amount > MaxAmount):
			err = fmt.Errorf("amount must be from 0 to %d", int64(MaxAmount))
		case item.ID == "." || item.ID == "..":
			err = fmt.Errorf("id cannot be %q, which no URL can name", item.ID)
		case named:
			if first, _ := c.ItemIndex(c.ItemID(i)); first != i {
				err = fmt.Errorf("id is %q, as is that of items[%d]", c.ItemID(i), first)
			}
		}
		if err != nil {
			return Deny(DeniedInvalid, "items[%d].%v", i, err)
		}
		if item.Amount != nil {
			sum += *item.Amount
		}
	}
	if sum > c.Money.Amount {
		return Deny(DeniedInvalid, "the items' amounts add up to %d, which is more than the order's amount of %d", sum, c.Money.Amount)
	}
	return nil
}

func (c *Checkout) applyDefaults(defaults Defaults) {
	c.PaymentProvider, c.StockProvider = cmp.Or(c.PaymentProvider, defaults.Payment), cmp.Or(c.StockProvider, defaults.Stock)
	if c.Origin != Imported {
		c.Capture = cmp.Or(c.Capture, defaults.Capture)
	}
	if c.Capture == BeforeShipping {
		c.Capture = "" // the default is stored as empty
	}
	for i := range c.Payments {
		c.Payments[i].Provider = cmp.Or(c.Payments[i].Provider, c.PaymentProvider)
		c.Sources[i].ReturnURL = cmp.Or(c.Sources[i].ReturnURL, c.Source.ReturnURL)
	}
	if c.Payments != nil {
		c.PaymentProvider = NoProvider
	}
	for _, payment := range c.Payments {
		if c.AdoptedID == "" && payment.Provider != NoProvider {
			c.PaymentProvider, c.AdoptedID = payment.Provider, payment.AdoptedID
		}
	}
	switch {
	case c.Money.Amount == 0:
		c.PaymentProvider, c.Payments, c.Sources = NoProvider, nil, nil
	case len(c.Payments) == 1:
		c.Payments = nil
	case c.Payments == nil && c.PaymentProvider != NoProvider && c.Origin == "":
		c.Sources = []PaymentSource{c.Source}
	}
	if len(c.Items) > 0 && !slices.ContainsFunc(c.Items, func(item Item) bool { return item.StockProvider == "" }) {
		c.StockProvider = c.Items[0].StockProvider // lists and filters go by this one
	}
}

func (c *Checkout) checkProviders(setup *Setup) error {
	for i := range c.PaymentCount() {
		payment, field := c.Payment(PaymentLine(i)), "payment_provider"
		if c.Payments != nil {
			field = fmt.Sprintf("payments[%d].provider", i)
		}
		switch profile := setup.Profiles[payment.Provider]; {
		case payment.Provider == NoProvider && c.Origin != Imported:
		case profile.Kind != KindPayment:
			return Deny(DeniedInvalid, "%s must name a payment provider of the settings, and %q is none", field, Clip(payment.Provider))
		case payment.AdoptedID != "" && !profile.Adopts:
			return Deny(DeniedInvalid, "the provider %s cannot verify a transaction_id that was authorized elsewhere; give a payment_method", payment.Provider)
		}
	}
	checkStock := func(name string) error {
		profile := setup.Profiles[name]
		if profile.Kind != KindStock && name != NoProvider {
			return Deny(DeniedInvalid, "stock_provider must be %q or name a stock provider of the settings, and %q is neither", NoProvider, Clip(name))
		}
		if profile.WholeOrders && !slices.Contains(c.WholeOrders, name) {
			c.WholeOrders = append(c.WholeOrders, name)
		}
		return nil
	}
	if err := checkStock(c.StockProvider); err != nil {
		return err
	}
	for i, item := range c.Items {
		if item.StockProvider == "" {
			continue
		}
		if err := checkStock(item.StockProvider); err != nil {
			return Deny(DeniedInvalid, "items[%d].%v", i, err)
		}
	}
	if len(c.Items) == 0 && (c.StockProvider != NoProvider || c.Origin != Imported) {
		return Deny(DeniedInvalid, "items is empty; an order needs at least one")
	}
	if names := c.Providers(); len(strings.Join(names, ""))+len(names)*len(`"",`) > maxProviderBytes {
		return Deny(DeniedInvalid, "the names of the order's %d providers are too long together: the most is %d bytes, counting 3 more for each; split the order", len(names), maxProviderBytes)
	}
	return nil
}
