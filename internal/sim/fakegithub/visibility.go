package fakegithub

// MakeOutsider takes somebody out of the organisation that owns the App. Until then everybody counts as a member.
func (s *Server) MakeOutsider(login string) {
	defer s.lock()()
	s.account(login).outsider = true
}

// appIsPrivate is false for an App that no manifest describes.
func (s *Server) appIsPrivate() bool {
	return s.registration.manifest != nil && !s.registration.manifest.Public
}

func (s *Server) hidesAppFrom(login string) bool {
	defer s.lock()()
	user := s.accounts[fold(login)]
	return s.appIsPrivate() && user != nil && user.outsider
}

func (c *call) getAppBySlug() (any, error) {
	if s := c.server; c.params["app_slug"] != s.options.AppSlug || s.appIsPrivate() && c.request.Header.Get("Authorization") == "" {
		return nil, errNotFound
	}
	return c.server.appJSON(), nil
}
