package web

// addView is addResource for a page that first arranges the data.
func addView[T, View any](s *server, res resource[T], arrange func(call, T) (View, error)) {
	addResource(s, resource[T]{api: res.api, load: res.load})
	addResource(s, resource[View]{page: res.page, template: res.template, load: func(c call) (none View, _ error) {
		data, err := res.load(c)
		if err != nil {
			return none, err
		}
		return arrange(c, data)
	}})
}
