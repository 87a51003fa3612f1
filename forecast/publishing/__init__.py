"""Release and withdraw forecasts, and synchronize the site with its destination."""
