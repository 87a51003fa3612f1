"""The static site, built from archived forecasts. The entry point is `site_builder.render_site`."""
