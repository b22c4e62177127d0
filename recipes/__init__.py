"""How the bundled translators are made: python -m recipes"""
