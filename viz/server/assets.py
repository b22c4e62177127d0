from viz.assets import PLOTLY, STYLES, asset_paths, compressed_asset, read_asset

__all__ = ["PLOTLY", "STYLES", "asset_paths", "compressed_asset", "read_asset"]
