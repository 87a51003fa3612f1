<?xml version="1.0" encoding="utf-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for page in addresses %}
<url><loc>{{ site.address.rstrip("/") }}/{{ page }}</loc></url>
{% endfor %}
</urlset>
