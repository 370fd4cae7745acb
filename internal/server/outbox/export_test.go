package outbox

import "time"

func UnpacedSender() *Sender { return &Sender{outbox: &Outbox{Unpaced: true}} }

func (s *Sender) RenewedAt() *time.Time { return &s.renewedAt }
